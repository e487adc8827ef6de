// Fewer units than rows: regularised least squares on normal equations, summed block by block.
#pragma once

#include "models/rbf/system.hpp"

namespace ncfast::rbf {

/// With D = [design, targets], the weighted D'D. Only its upper triangle is kept.
struct NormalSums {
  Index size, outputs;  ///< The columns of the design, and of the targets.
  Buffer<double> flat;  ///< A padded square matrix. It adds across parts of the data.

  Index side() const { return size + outputs; }
  View<const double> all() const;
  double operator()(Index i, Index j) const { return all()(std::min(i, j), std::max(i, j)); }

  /// design' design
  View<const double> gram() const { return all().slice({0, size}).columns({0, size}); }
  /// design' targets
  View<const double> cross() const { return all().slice({0, size}).columns({size, outputs}); }
  /// The trace of targets' targets.
  double target_squares() const;

  /// For these `columns` of the design alone.
  NormalSums subset(std::vector<Index> columns) const;
};

/// One pass over the data.
NormalSums normal_sums(const Problem& problem, const Basis& basis);

class NormalEquations final : public System {
 public:
  /// What cross-validation knows of the data.
  struct Extent {
    double total_weight;
    double observations;
    std::shared_ptr<const Points> probes;  ///< If any, they are also left out one by one.
    double floor;                          ///< The least ridge, as a share of the diagonal.
    double spent = 0;  ///< Degrees of freedom that the choice of the basis has used.
  };

  NormalEquations(Basis basis, NormalSums sums, Extent extent, RbfPenalty penalty);

  Solution solve(double alpha, bool scored) const override;
  HeldOut held_out(double alpha, const Points& sample) const override;
  SystemPointer without(const Fold& fold, const Points& held_out) const override;

  struct Goal {
    Index most_units;
    /// A share of the squared error that the tail alone leaves.
    std::optional<double> error;
    bool cross_validated;  ///< Keep the number of units with the best generalised cross-validation.
  };
  /// Chen, Cowan and Grant's forward selection: each step takes the unit whose part orthogonal to
  /// the tail and to earlier units lowers the squared error most.
  SystemPointer select(const Goal& goal) const;

 private:
  /// The weighted number of target values.
  double cells() const { return total_weight() * double(sums_.outputs); }
  double cross_validated(double squared_error, double freedom) const;
  /// Factors the penalised equations into `u`, and solves them. Returns the squared error.
  std::optional<double> solve_into(double alpha, View<double> u, View<double> coef) const;

  // Given that factor:

  struct Leverage {
    PaddedMatrix<double> residuals;
    std::vector<double> slack;  ///< One minus the leverage.
  };
  Leverage leverage(View<const double> u, View<const double> coef, const Points& points) const;
  /// The squared leave-one-out error at `points`, over their squared residual.
  double inflation(View<const double> u, View<const double> coef, const Points& points) const;
  /// The trace of the hat matrix. Spoils `u`.
  double freedom(double alpha, View<double> u) const;

  NormalSums sums_;
  std::vector<double> floor_;  ///< The least ridge of each column: less is rounding error.
  Extent extent_;
  RbfPenalty penalty_;
  /// The matrix of the kernel penalty; null under the other.
  std::shared_ptr<const PaddedMatrix<double>> norm_;
};

}  // namespace ncfast::rbf
