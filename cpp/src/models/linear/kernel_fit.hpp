// Fitting a kernel discriminant, with its open options chosen on held-out rows.
#pragma once

#include "models/linear/discriminants.hpp"
#include "nn/radial_basis.hpp"

namespace ncfast {

struct KernelFit {
  std::shared_ptr<const rbf::Basis> basis;
  Discriminants discriminants;
};

KernelFit fit_kernel_fisher(const KernelFisherOptions& options, const Dataset& data);

std::shared_ptr<const rbf::Basis> landmark_basis(Array<double> landmarks, RbfKernel kernel,
                                                 double width);

/// (rows, landmarks), for scaled rows.
View<double> kernel_values(const rbf::Basis& basis, View<const double> x, Workspace& scratch);

}  // namespace ncfast
