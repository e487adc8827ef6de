// What held-out predictions of class indicators say about a classifier.
#pragma once

#include "models/common/platt.hpp"
#include "models/rbf/system.hpp"

namespace ncfast::rbf {

HeldOutScores class_scores(const HeldOut& held_out);

/// `system`, scored by the log loss of its calibrated answers for `probes`. The squared error all
/// but ignores where a rare class ranks.
SystemPointer scored_by_log_loss(SystemPointer system, std::shared_ptr<const Points> probes,
                                 std::vector<double> class_weights);

/// The summed weight of the observations that are given the wrong class.
double mistakes(const HeldOut& held_out);

}  // namespace ncfast::rbf
