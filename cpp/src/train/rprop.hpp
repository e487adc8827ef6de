// Igel and Huesken's iRprop-: a step grows while its derivative keeps its sign, and after a change
// of sign it shrinks and sits out one iteration.
#pragma once

#include "linalg/eigen.hpp"

namespace ncfast {

struct Rprop {
  Eigen::ArrayXd steps;  ///< Their sizes, which are at most 1.
  Eigen::ArrayXd signs;  ///< Of the last gradient; 0 for a step that sits out.
  double growth;

  Rprop(Eigen::Index size, double first_step, double growth_factor = 1.2)
      : steps(Eigen::ArrayXd::Constant(size, first_step)),
        signs(Eigen::ArrayXd::Zero(size)),
        growth(growth_factor) {}

  /// What to add to the variables at which `gradient` was taken.
  Eigen::VectorXd step(const Eigen::VectorXd& gradient) {
    const Eigen::ArrayXd now = gradient.array().sign(), agreement = now * signs;
    steps =
        (agreement > 0).select(growth * steps, (agreement < 0).select(steps / 2, steps)).min(1.0);
    signs = (agreement < 0).select(0.0, now);
    return -signs * steps;
  }
};

}  // namespace ncfast
