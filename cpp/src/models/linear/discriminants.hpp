// From class means and a covariance to Fisher's scores and projection.
#pragma once

#include <ncfast/fisher.hpp>

#include "models/linear/affine.hpp"

namespace ncfast {

struct Discriminants {
  Affine<double> scores, projection;
  std::vector<double> priors, explained;
  double shrinkage = 0;

  /// `means` is (classes, width), `factor` the Cholesky factor of the covariance, and `weights`
  /// those of the classes. A class of no weight is never predicted. Given a `basis` (width,
  /// features), they are all in its coordinates, and the result is over the features.
  static Discriminants solve(const DiscriminantOptions& options, const std::vector<double>& weights,
                             View<const double> means, View<const double> factor, double shrinkage,
                             View<const double> basis = {});
};

/// Throws unless the options suit this many classes and features.
void check_options(const DiscriminantOptions& options, Index classes, Index width);

}  // namespace ncfast
