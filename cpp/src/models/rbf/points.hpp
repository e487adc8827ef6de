// The training data of an RBF network: as a stream of scaled blocks, or merged and in memory.
#pragma once

#include "data/rows.hpp"
#include "nn/radial_basis.hpp"

namespace ncfast::rbf {

struct Problem {
  Dataset data;
  Scaling input, targets;

  bool classifies() const { return data.classes.size() > 0; }
  Index outputs() const { return targets.size(); }

  View<double> inputs_of(Selection rows, Workspace& scratch) const {
    return gather<double>(data.x, rows, input, scratch);
  }
  /// A classifier's targets are 1 for the row's class and `off` for the others.
  View<double> targets_of(Selection rows, Workspace& scratch, double off = -1) const;
};

/// The distinct inputs of a problem, in lexicographic order.
///
/// Rows that agree in inputs and targets are one *observation*, with their summed weight. That is
/// what cross-validation leaves out, so weights equal repeats and a copy never predicts its twin.
struct Points {
  struct Observation {
    Index point;
    double weight;
  };

  Array<double> x;
  std::vector<double> weight;
  Array<double> y;  ///< The mean target at each point.
  std::vector<Observation> observations;
  Array<double> observed;  ///< The target of each observation.
  double total_weight = 0;

  static Points collect(const Problem& problem);
  /// The points at these places, in that order.
  Points subset(const std::vector<Index>& kept) const;

  Index size() const { return x.rows(); }
  /// For a classifier: the commonest class at each point.
  std::vector<int> codes() const;
  /// The root mean square distance from the origin; 1 if that is zero.
  double radius() const;
  /// The weighted squared distance of the observations from the means at their points.
  double scatter() const;

  /// The error at each observation of a linear smoother that was fitted without it, given the
  /// `residuals` at the points and their `slack`, which is one minus the leverage.
  Array<double> held_out_errors(View<const double> residuals,
                                const std::vector<double>& slack) const;
  /// Weighted, over observations and outputs.
  double mean_square(const Array<double>& errors) const;

 private:
  void average();
};

}  // namespace ncfast::rbf
