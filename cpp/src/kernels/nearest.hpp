// The inner loops of prototype models. Distances are as in search/nearest.hpp.
#pragma once

#include <ncfast/metric.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// Distances within this share of each other are a tie, so that a change of units cannot break it.
constexpr double tie_slack = 1e-12;

/// Prototypes a cache line at a time: feature 0 of the first `line_size<T>`, then their
/// feature 1...
template <class T>
struct Interleaved {
  T* data;
  Index count, features;
};

/// Weighted sums over the rows that each prototype wins.
struct CellSums {
  View<double> values;  ///< Padded (prototypes, features).
  View<double> absent;  ///< The same for the weight of missing values, if there are any.
  double* weight;       ///< For each prototype.
  double* distance;     ///< One sum over all rows.
};

/// Units on a plane, or on a torus if the periods are finite.
template <class T>
struct Plane {
  const T *x, *y;  ///< Padded.
  Index count;
  T x_period, y_period;
  T y_unit;  ///< The length of one step in y.
};

template <class T>
struct NearestKernels {
  /// The distance from each padded row to its winner, which becomes -1 if the row is all missing.
  void (*measure)(View<const T> rows, bool has_missing, View<const T> prototypes, Metric metric,
                  int* winner, T* distance);
  /// `weights` may be null.
  void (*add_rows)(View<const T> rows, bool has_missing, const T* weights, const int* winner,
                   const T* distance, const CellSums& sums);

  bool (*distances)(Interleaved<const T> prototypes, Metric metric, const T* row, T* out);
  /// The Euclidean distance, not squared, from each of the `rows` to each prototype, into the
  /// padded `out`. The rows have no missing values.
  void (*lengths)(Interleaved<const double> prototypes, View<const double> rows, View<T> out);
  /// The place of the least of `count` padded values; -1 if none is finite.
  int (*least)(const T* values, Index count);
  /// Moves each prototype towards `row` at its rate in `values`, and in the same sweep over memory
  /// writes there its distance to `next`. False if that row is all missing.
  bool (*move_all)(Interleaved<T> prototypes, const T* row, T* values, Metric metric,
                   const T* next);
  /// Lowers each of `count` padded `values` to its cap, and returns their weighted sum.
  double (*capped_sum)(T* values, const T* caps, const T* weights, Index count);

  /// The squared distance from one unit to each.
  void (*plane_distances)(const Plane<T>& plane, Index from, T* out);
  /// Turns `count` padded squared distances d2 into height * exp(-d2 / 2 sigma^2), with zero for
  /// what is below rounding error; for a `bubble`, into height where d2 <= sigma^2, and else zero.
  void (*neighborhood)(T* values, Index count, bool bubble, T sigma, T height);

  template <Isa>
  static NearestKernels build();
};

}  // namespace ncfast
