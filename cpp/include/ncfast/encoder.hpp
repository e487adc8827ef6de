// From the columns of a raw table to those that a model computes with.
#pragma once

#include <algorithm>
#include <limits>
#include <ncfast/view.hpp>
#include <optional>
#include <string>
#include <vector>

namespace ncfast {

class Record;

/// What becomes of numbers. Categories and missing values are treated alike under all of them.
enum class Encoding {
  linear,  ///< Each column is centred and scaled by its mean and standard deviation.
  /// The scale is that of a column's bulk, and supervised models clip what lies far outside it.
  /// Flags and sparse columns are not standardised, and constant ones count for nothing.
  robust,
  binned  ///< As `robust`, and each column is also cut into piecewise-linear quantile bins.
};

/// The levels that a categorical column keeps. Its cells are level numbers, or NaN if missing; any
/// number that is not one of the `values` is an unknown level.
struct Levels {
  /// After a fit in Python, a whole number stands for itself, and any other level for its place in
  /// `names`.
  std::vector<int> values;
  std::vector<std::string> names;  ///< One for each value, or none.
  std::string dtype;               ///< The NumPy type in which Python shows them; may be empty.

  /// The place of a level in `values`, or -1.
  Index find(double cell) const {
    const auto count = static_cast<Index>(values.size());
    if (cell >= 0 && cell < double(count) && values[Index(cell)] == cell) return Index(cell);
    const auto found = std::find(values.begin(), values.end(), cell);
    return found == values.end() ? -1 : found - values.begin();
  }
};

/// A soft clip: the identity from `low` to `high`, and beyond them a smooth, rising curve that
/// never gets `margin` further.
struct Clip {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  double margin = 0;
  /// Whether the limits lie inside the data, to draw in a long tail. A stream does not move those.
  bool evens_skew = false;

  bool bounded() const { return low > Clip().low || high < Clip().high; }
  /// Whether every number becomes the same one.
  bool pinned() const { return low == high && margin == 0; }

  double operator()(double x) const {
    const double inside = std::clamp(x, low, high), excess = x - inside;
    return excess == 0 ? x : inside + margin * (excess / (margin + std::max(excess, -excess)));
  }
  double slope(double x) const {
    const double excess = x - std::clamp(x, low, high);
    const double share = margin / (margin + std::max(excess, -excess));
    return pinned() ? 0 : excess == 0 ? 1 : share * share;
  }
};

/// How one raw column is encoded. Numbers give their clipped value and then their bins; categories
/// give an indicator for each level, all zero for an unknown one. A flag for missing comes last.
struct Column {
  Clip clip;
  /// Stands for a missing number. NaN for models that have their own treatment of those.
  double typical = std::numeric_limits<double>::quiet_NaN();
  /// Ascending. Bin k rises from 0 at `edges[k]` to 1 at `edges[k + 1]`. On a side that is not
  /// clipped the outermost bin goes on, so that a trend does.
  std::vector<double> edges;
  std::optional<Levels> levels;  ///< Only for categories.
  Index slots = 0;               ///< Their indicators; a stream keeps some for levels to come.
  bool flags_missing = false;

  Index bins() const { return edges.empty() ? 0 : static_cast<Index>(edges.size()) - 1; }
  Index width() const { return (levels ? slots : 1 + bins()) + flags_missing; }

  bool below_bin(double x, Index k) const {
    return x < edges[k] && (k > 0 || clip.low > Clip().low);
  }
  bool above_bin(double x, Index k) const {
    return x >= edges[k + 1] && (k + 1 < bins() || clip.high < Clip().high);
  }

  /// Calls `put(k, value)` for each of the `width()` encoded values that may not be zero.
  template <class Put>
  void encode(double x, Put put) const {
    if (x != x) {
      if (flags_missing) put(width() - 1, 1.0);
      x = typical;
    }
    if (levels) {
      if (const Index level = levels->find(x); level >= 0) put(level, 1.0);
      return;
    }
    put(0, clip(x));
    for (Index k = 0; k < bins() && !below_bin(x, k); ++k)
      put(1 + k, above_bin(x, k) ? 1 : (x - edges[k]) / (edges[k + 1] - edges[k]));
  }

  /// The derivative by `x` of a function whose derivatives by the encoded values are `by(k)`.
  template <class By>
  double chain(double x, By by) const {
    if (levels || x != x) return 0;
    double slope = by(0) * clip.slope(x);
    for (Index k = 0; k < bins(); ++k)
      if (!below_bin(x, k) && !above_bin(x, k)) slope += by(1 + k) / (edges[k + 1] - edges[k]);
    return slope;
  }
};

/// Encoded values are still in the user's units: a model's `input_scaling()` comes after them.
class Encoder {
 public:
  Encoder(Encoding encoding, std::vector<Column> columns);

  /// What `"auto"` settled on, if it was left open.
  Encoding encoding() const { return encoding_; }
  const std::vector<Column>& columns() const { return columns_; }
  Index n_features() const { return static_cast<Index>(columns_.size()); }
  /// The number of encoded columns.
  Index n_inputs() const { return starts_.back(); }
  /// Where the encoded columns of a raw one begin.
  Index start(Index feature) const { return starts_[feature]; }
  /// The raw column from which an encoded one comes.
  Index feature_of(Index input) const;

  /// Whether each column is a number that becomes one number.
  bool in_place() const { return in_place_; }
  /// Whether any column is clipped.
  bool clips() const { return clips_; }
  /// The encoded columns that are not zero for a raw row of zeros, ascending.
  const std::vector<Index>& filled_by_zeros() const { return filled_by_zeros_; }

  /// The raw columns that have no effect: constants, and categories with no level in common use.
  std::vector<Index> ignored() const;
  /// A name for each encoded column. Without `feature_names`, the raw ones are x0, x1 and so on.
  std::vector<std::string> encoded_names(const std::vector<std::string>& feature_names) const;

  /// From encoded rows back to raw columns. A category gets the number of its strongest level.
  template <class T>
  void decode(View<const T> encoded, View<T> raw) const;

  Record record() const;
  /// Throws on anything that later code could not rely on.
  static Encoder read(const Record& record);

 private:
  Encoding encoding_;
  std::vector<Column> columns_;
  std::vector<Index> starts_{0}, filled_by_zeros_;
  bool in_place_ = true, clips_ = false;
};

/// What a model does with NaN in a column of numbers.
enum class Missing {
  refuse,
  allow,  ///< It has its own treatment.
  fill    ///< The encoder puts in a typical value, and a flag if training rows were missing too.
};

/// What a kind of model asks of the encoder and of its scaling.
struct InputPolicy {
  Missing missing = Missing::refuse;
  bool categories = false;
  /// Whether `robust` and `binned` clip, and do not only keep wild cells out of the scale.
  bool clips = false;
  /// For a model that never clips what it is asked about, but could not learn from wild cells.
  bool clips_in_training = false;
  /// A cell is wild this many widths beyond its column's bulk, which runs from the first decile to
  /// the last. The default is 7.7 deviations of a normal column.
  double wild_widths = 2.5;
  /// Whether `"auto"` leaves ordinary columns of numbers linear, and unbounded.
  bool prefers_linear = true;
  bool center = true;  ///< Without it, a column's scale is its root mean square.
  bool scale = true;
  bool isotropic = false;  ///< One scale for all columns, so that distances keep their ratios.
  /// Whether the scaling moves with a stream. The model must then implement `rescale`.
  bool follows = false;
};

}  // namespace ncfast
