// Choosing the ridge and the widths by cross-validation.
#pragma once

#include <functional>

#include "models/rbf/interpolation.hpp"

namespace ncfast::rbf {

struct Candidate {
  SystemPointer system;
  Solution solution;
  double width = 1;  ///< The factor on the widths of the basis that the search started from.

  bool beats(const Candidate& other) const {
    return !other.system || solution.score < other.solution.score;
  }
};

/// The ridge that the user fixed, or where to start looking for one.
struct Ridge {
  Auto<double> fixed;
  double guess = 0;
};

/// The system for a factor on the widths.
using Widening = std::function<SystemPointer(double)>;

/// With a fixed ridge the system may be singular, and there is a score only if `scored`.
Candidate fit_ridge(SystemPointer system, Ridge ridge, bool scored = true);

/// The best width near `start`, each with its own best ridge.
Candidate fit_width(const Widening& widening, Ridge ridge, double start);

/// The same, after a coarse scan of all widths that suit these points.
Candidate find_width(const Widening& widening, Auto<double> alpha, const Points& points);

/// Raises the ridge of a singular fit until it solves.
Candidate solved(Candidate fit, double alpha);

/// Moves the width of each feature, and `alpha`, to a maximum of the marginal likelihood.
std::pair<Basis, double> fit_input_widths(const Sites& sites, Basis basis, double alpha,
                                          const std::vector<Index>& feature_of);

}  // namespace ncfast::rbf
