// Calibrating a least-squares read-out on its leave-one-out errors.
#pragma once

#include <ncfast/view.hpp>
#include <vector>

namespace ncfast {

/// The factor that gives held-out predictions of class indicators, `observed - errors`, their least
/// log loss as logits. An indicator is positive for a row's class; a single column stands for two.
double logit_factor(View<const double> observed, View<const double> errors,
                    const std::vector<double>& weights);

}  // namespace ncfast
