// Reading rows of the user's table into a block.
#pragma once

#include <ncfast/dtype.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// The largest scaled value accepted: sums of squares of such values do not overflow.
template <class T>
constexpr double largest_value = sizeof(T) == 4 ? 1e16 : 1e150;

struct DenseSource {
  const void* data;
  Dtype dtype;
  Index row_step, col_step;
  const double* mean;
  const double* inverse_scale;
};

template <class T>
struct GatherKernels {
  /// Fills the padded `out` with scaled rows, and its padding with zeros. Returns false if a value
  /// is NaN or beyond `largest_value`.
  bool (*gather)(const DenseSource& source, Selection rows, View<T> out);
  /// Whether each cell of a padded `block` is from `low` to `high`, which are padded with zeros.
  bool (*within)(View<const T> block, const T* low, const T* high);
  /// With d = x - origin, adds w, w d and w d^2 of each column, and w where x is 0, to the four
  /// padded rows of `sums`, and widens the two rows of `ends` to hold x. Skips NaN. `weights` may
  /// be null.
  void (*add_moments)(View<const T> block, const T* origin, const T* weights, View<T> sums,
                      View<T> ends);

  template <Isa>
  static GatherKernels build();
};

}  // namespace ncfast
