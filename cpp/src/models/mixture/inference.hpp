// What follows from a fitted mixture: expected missing values, conditional mixtures and samples.
// Arguments and results are in the user's units.
#pragma once

#include "base/random.hpp"
#include "models/mixture/density.hpp"

namespace ncfast {

/// Copies `x` to `out`, with the expectation of each missing value in its place.
template <class T>
void fill_expectations(const Density<T>& density, const Table& x, View<double> out);

/// The mixture over the cells of `row` that are NaN, of which there must be one.
template <class T>
MixtureParameters conditional(const Density<T>& density, const std::vector<double>& row);

template <class T>
MixtureSample<T> draw(const Density<T>& density, Index rows, Random random);

}  // namespace ncfast
