// Covariances under constraints on their volume, shape and orientation (Celeux and Govaert), and
// the guards against a component's collapse.
#pragma once

#include <optional>
#include <vector>

#include "models/mixture/gaussians.hpp"

namespace ncfast {

/// The M-step's last part: the likeliest covariances under some constraints, given the `free` ones.
/// They hold in the user's units, as in mclust. The decompositions are shared among all the
/// constraints that are asked for.
class ConstrainedCovariances {
 public:
  /// Both mixtures are dense. Axes that all components share are sought near those of `previous`.
  ConstrainedCovariances(Gaussians free, Gaussians previous, const Scaling& scaling, double rows);

  Gaussians under(CovarianceType constraints);
  /// Those that the rows can support, with the lowest BIC first if the responsibilities were fixed.
  std::vector<CovarianceType> ranked();

 private:
  struct Fit {
    Array<double> variances;  ///< (components, features), along the axes.
    Array<double> axes;       ///< As rows, if the components share them.
    double cost = 0;          ///< The weighted mean of log det C + trace(inverse(C) S).
  };

  Gaussians in_units(CovarianceType constraints);
  Fit fit(Letters letters);
  Fit fit_shared_axes(Letters letters);
  double cost(CovarianceType constraints);
  bool supported(CovarianceType constraints) const;

  std::vector<double> units_;  // From scaled units to those in which the constraints hold.
  Gaussians free_, previous_;
  double rows_;
  Array<double> own_variances_, own_axes_, first_axes_;  // Each is found on first use.
};

/// The one Gaussian that has the mean and covariance of the whole mixture.
Gaussians merged(const Gaussians& gaussians);

/// Widens components until each feature's variance, given those before it, is at least `least`.
void widen(Gaussians& gaussians, const std::vector<double>& least);

/// The components that have no variance but `floor` in more directions than the whole data has.
template <class T>
std::vector<Index> flat_components(const Gaussians& gaussians, const std::vector<double>& floor);

}  // namespace ncfast
