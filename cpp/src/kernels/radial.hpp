// The responses of radial units. All views are padded.
#pragma once

#include <ncfast/rbf_kernel.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

struct RadialUnits {
  RbfKernel kernel;
  View<const double> centers;  ///< (features, units)
  const double* sharpness;     ///< 1 / width^2 of each unit; padded.
};

struct RadialKernels {
  /// Fills `out` (rows, units) with the responses to `x` (rows, features) and, unless it is empty,
  /// `slopes` with their derivatives by the squared distance. Distances are summed from
  /// differences, so they keep their digits anywhere and are exactly zero at a centre.
  void (*activations)(const RadialUnits& units, View<const double> x, View<double> out,
                      View<double> slopes);

  template <Isa>
  static RadialKernels build();
};

}  // namespace ncfast
