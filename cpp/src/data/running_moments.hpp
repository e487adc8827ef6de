// The statistics from which a stream's scaling is made, and when that scaling moves.
#pragma once

#include <ncfast/row_model.hpp>

#include "data/moments.hpp"

namespace ncfast {

/// A stream's scaling follows each call until every column has varied for 1,000 rows. After that a
/// column moves only when it has drifted. A few rows far out of range are taken for wild cells, and
/// left out, until more of them show that the scale has changed.
class RunningMoments {
 public:
  RunningMoments() = default;
  /// For a model that kept only its scaling.
  explicit RunningMoments(const Scaling& scaling);

  /// Takes note of the rows of one call, and returns whether `adopted` changed. A warm start sees
  /// the same rows again, so it affects only columns that had not varied.
  bool add(const Moments& rows, Start start);

  bool empty() const { return all_.mean.empty(); }
  /// Of all the rows that were taken in.
  const Moments& all() const { return all_; }
  /// Those from which to make the scaling.
  const Moments& adopted() const { return adopted_; }
  /// Whether a column's last cells were left out.
  bool doubts(Index col) const { return doubt_[col] > 0; }

  /// The scaling that weights were under, for folding in a move from `from` to `to`. A weight that
  /// followed a wild estimate, or a sensor that wakes, could grow a thousandfold and saturate its
  /// unit. So after a leap this is `to`, and the weight stays as it is.
  Scaling carried(const Scaling& from, const Scaling& to) const;

  Record record() const;
  /// Also reads the plain moments that format 1 kept.
  static RunningMoments read(const Record& record, Index cols);

 private:
  void start_with(const Moments& rows, bool warming_up);
  bool admits(const Moments& rows, Index col);
  void watch_for_calm(const Moments& rows);
  bool drifted(Index col) const;

  Moments all_, adopted_, recent_;
  std::vector<double> doubt_, last_stray_;
  bool warming_up_ = false;
};

}  // namespace ncfast
