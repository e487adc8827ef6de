// One iteration of EM: a pass that gives additive sums, and the parameters that follow from them.
#pragma once

#include "models/mixture/density.hpp"

namespace ncfast {

/// Weighted sums over the rows that have an observed value. Under one `Density`, the `values` of
/// different parts of the data add.
struct MixtureSums {
  enum : Index { weight_at, log_density_at, log_jacobian_at, n_totals };
  /// The totals, and then each component's moments as `MixtureKernels` lays them out.
  Buffer<double> values;

  double weight() const { return values[weight_at]; }
  double log_density() const { return values[log_density_at]; }  ///< In scaled units.
  double log_jacobian() const { return values[log_jacobian_at]; }
  double loss() const { return -log_density() / weight(); }
  Likelihood likelihood(const Gaussians& gaussians) const {
    return {log_density() - log_jacobian(), weight(), gaussians.n_parameters()};
  }
};

/// The E-step, fused with the sums for an M-step that will add `floor` to each feature's variance.
/// With no `floor`, only the totals are summed.
template <class T>
MixtureSums mixture_sums(const Dataset& data, const Density<T>& density,
                         const std::vector<double>& floor = {});

/// Adds the moments of `weight` rows drawn from `gaussians`, whose variances include `floor`.
void add_remembered_rows(MixtureSums& sums, const Gaussians& gaussians,
                         const std::vector<double>& floor, double weight);

/// The M-step, from the sums taken under `previous`. Adds `floor` to each feature's variance.
template <class T>
Gaussians maximise(const Gaussians& previous, const MixtureSums& sums,
                   const std::vector<double>& floor);

}  // namespace ncfast
