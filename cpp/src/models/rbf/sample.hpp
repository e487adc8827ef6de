// The rows on which centres are placed and settings compared.
#pragma once

#include "models/rbf/folded.hpp"

namespace ncfast::rbf {

/// It has no points if none are needed. A rare class has more than its share of the rows.
struct Sample {
  Problem problem;
  Points points;
  std::shared_ptr<const Points> probes;  ///< Where least squares works out leave-one-out errors.
  std::shared_ptr<const PointFolds> folds;
  std::vector<double> class_weights;  ///< Over all the rows; empty for a regressor.

  /// Up to `most` rows. There are probes and folds only `for_scores`.
  static Sample draw(const Problem& problem, Index most, bool for_scores, Random random);

  /// Up to `most` of the points, drawn at random.
  Points thinned(Index most, Random& random) const;
  /// As in `DataSummary`.
  Index telling_points() const;

  /// `system` with the score that suits these rows. `own_folds` are those of its points.
  SystemPointer scored(SystemPointer system, std::shared_ptr<const PointFolds> own_folds) const;
  SystemPointer scored(SystemPointer system) const { return scored(std::move(system), folds); }
};

}  // namespace ncfast::rbf
