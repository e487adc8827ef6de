// The linear problem for the output weights, once the basis is fixed.
#pragma once

#include <limits>
#include <memory>
#include <ncfast/rbf.hpp>

#include "models/rbf/points.hpp"

namespace ncfast::rbf {

/// The score of a solution that cross-validation cannot judge: worse than any other but a failure.
constexpr double unscored = std::numeric_limits<double>::max();

struct Solution {
  PaddedMatrix<double> coef;  ///< (basis.size(), outputs); empty if the system was singular.
  double alpha = 0;
  double loss = 0;  ///< Half the mean squared error, summed over the outputs.
  /// The cross-validated mean square; or a log loss, and then `mean_square` is set.
  double score = std::numeric_limits<double>::infinity();
  std::optional<double> mean_square = {};

  bool solved() const { return coef.rows() > 0; }
};

/// Held-out errors at the observations of some points.
struct HeldOut {
  Points points;
  Array<double> errors;
};

/// The places of the points to train on, and where the others lie among those of all folds.
struct Fold {
  std::vector<Index> training;
  Range held_out;
};

class System {
 public:
  System(Basis basis, double total_weight)
      : basis_(std::move(basis)), total_weight_(total_weight) {}
  virtual ~System() = default;

  const Basis& basis() const { return basis_; }
  double total_weight() const { return total_weight_; }

  /// A score costs one or two more factorisations.
  virtual Solution solve(double alpha, bool scored) const = 0;
  /// For an `alpha` that is known to solve. `sample` holds some of the data.
  virtual HeldOut held_out(double alpha, const Points& sample) const = 0;
  /// The same problem for the training points of `fold`, to be solved without a score.
  virtual std::shared_ptr<const System> without(const Fold& fold, const Points& held_out) const = 0;

 private:
  Basis basis_;
  double total_weight_;
};

using SystemPointer = std::shared_ptr<const System>;

}  // namespace ncfast::rbf
