// The shape of one column of numbers: its quantiles, and where its bulk ends.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/encoder.hpp>
#include <vector>

#include "base/buffer.hpp"
#include "data/moments.hpp"

namespace ncfast {

/// Quantiles are exact and weighted up to this many rows, and come from a seeded sample beyond.
constexpr Index most_quantile_rows = 5000;

/// Whether a column's moments leave room for wild cells or a long tail. They cost nothing, and
/// spare most columns the sorting.
bool looks_irregular(const Moments& moments, Index col);

/// The distinct values of a column, with their weights.
class Distribution {
 public:
  Distribution(const Table& table, const Samples& samples, Index col);

  Index distinct() const { return length(values_); }
  /// The least value with at least this share of the weight at or below it.
  double quantile(double share) const;

  /// Limits on those sides of the bulk beyond which the column's extremes, `least` and `most`, are
  /// wild, by `wild_widths`. With `evens_skew`, a long tail is also drawn in to the width of the
  /// short one.
  Clip bulk(double least, double most, bool evens_skew,
            double wild_widths = InputPolicy().wild_widths) const;

  /// Of up to `bins` bins of equal weight; none unless there are at least two.
  std::vector<double> edges(Index bins) const;

 private:
  Index place_of(double share, double heaviest) const;

  std::vector<double> values_, weights_;
  double total_ = 0;
};

}  // namespace ncfast
