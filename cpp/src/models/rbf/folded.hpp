// Leaving out one row at a time rewards memorising where rows have near-copies. Then systems are
// scored by folds that keep those together.
#pragma once

#include "models/rbf/system.hpp"

namespace ncfast::rbf {

struct PointFolds {
  Points held_out;  ///< Fold after fold.
  std::vector<Fold> folds;
};

/// Null if few of the points have near-copies. `classes` is empty for a regressor.
std::shared_ptr<const PointFolds> fold_near_copies(const Points& points, const Labels& classes,
                                                   Random random);

/// `system`, with the scores and held-out errors of `folds` if there are any.
SystemPointer scored_by(std::shared_ptr<const PointFolds> folds, SystemPointer system);

}  // namespace ncfast::rbf
