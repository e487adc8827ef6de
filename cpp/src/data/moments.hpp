// Column statistics, and the scalings that follow from them.
#pragma once

#include <ncfast/record.hpp>
#include <vector>

#include "data/rows.hpp"

namespace ncfast {

/// Weighted statistics of each column, over its cells that are not NaN.
struct Moments {
  std::vector<double> weight, mean, variance;
  double resolution = 0;  ///< The relative rounding error of the values' own type.
  double rows = 0;        ///< Seen since a column last began to vary.
  std::vector<double> low = {}, high = {};
  std::vector<double> zeros = {};  ///< The weight of the cells that are 0.

  /// Whether a column varies by more than its rounding error.
  bool varies(Index col) const;
  /// Whether it varies, and has only the values `low` and `high`.
  bool two_valued(Index col) const;
  bool mostly_zeros(Index col) const { return 2 * zeros[col] > weight[col]; }
  /// Whether a stream's scaling may be frozen: every column has varied for `warm_up_rows`. One that
  /// has not has yet to show its units.
  bool settled() const;
  /// Becomes the statistics of both sets of rows.
  void merge(const Moments& other);
  /// Takes one column's statistics from `other`.
  void set_column(Index col, const Moments& other);
  /// Fills in the extremes and zeros where only the mean and variance are known.
  void assume_normal();

  /// Without centring, the scale is the root mean square.
  Scaling scaling(bool center, bool scale) const;
  /// Zero mean and unit variance. A column that does not vary is only centred.
  Scaling standardizing() const;
  /// Zero mean and the same distances: for models whose question scaling would change.
  Scaling centring() const;
  /// Like `standardizing`, but a constant column gets so small a scale that it is predicted
  /// exactly.
  Scaling standardizing_targets() const;

  Record record() const;
  static Moments read(const Record& record, Index cols);
};

/// One parallel pass, which also checks every cell as `gather` does.
Moments measure(const Table& table, const Samples& samples, Missing missing = Missing::refuse,
                const char* name = "X");

/// Under `partial_fit`, scalings follow the running statistics for at least this many rows.
constexpr double warm_up_rows = 1000;

}  // namespace ncfast
