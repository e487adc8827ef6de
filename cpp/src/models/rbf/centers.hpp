// Placing centres where the rows are.
#pragma once

#include "models/rbf/plan.hpp"
#include "models/rbf/sample.hpp"

namespace ncfast::rbf {

struct Placement {
  Array<double> centers;
  std::vector<double> spreads;  ///< Of the mixture's components; empty for other methods.
};

/// Up to `count` centres. For `ols` they are the candidates. Distances are measured in
/// the widths of the inputs, so that no centre is spent on one that does not matter.
Placement place_centers(const Plan& plan, Index count, const Sample& sample, const Shape& shape,
                        Random random);

/// The user's centres, in scaled units.
Placement scaled_centers(const Array<double>& given, const Scaling& input);

/// A width for each centre, with a geometric mean of 1: in proportion to its spread, or else to
/// its distance from the two nearest centres.
std::vector<double> relative_widths(const Placement& placement);

}  // namespace ncfast::rbf
