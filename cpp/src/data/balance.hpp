// New weights for rows.
#pragma once

#include <algorithm>
#include <limits>
#include <ncfast/dataset.hpp>

namespace ncfast {

/// A row's weight in `T`, which takes less room; never rounded to zero.
template <class T>
T positive_as(double weight) {
  return std::max(T(weight), std::numeric_limits<T>::min());
}

/// The weight that stands for one row, if all the weights count repeats; otherwise 0.
double repeat_unit(const Samples& samples);

/// That or else the mean weight, and 1 for remote samples. A fit `in_units_of` it is the same
/// whatever constant the weights were multiplied by.
double weight_unit(const Samples& samples);

/// The samples of `data`, with the same total weight shared equally between its classes. The
/// weights are held in `T`.
template <class T>
Samples balanced(const Dataset& data);

}  // namespace ncfast
