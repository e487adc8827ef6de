// Ridge regression on many standardised features, with the ridge tuned by leave-one-out.
#pragma once

#include <optional>

#include "base/buffer.hpp"

namespace ncfast {

/// Takes its rows a block at a time. It keeps them all if they are fewer than the features, and
/// else keeps their sums of products and a sample to leave out.
class RidgeRegression {
 public:
  struct Solution {
    PaddedMatrix<double> weights;  ///< (features + 1, targets), with the intercepts last.
    double alpha = 0;
    /// Mean squared errors, summed over the targets: of the fit, of rows left out, and of the mean.
    double training_error = 0, held_out_error = 0, variance = 0;
    /// The targets of the rows that were left out, their errors and their weights.
    PaddedMatrix<double> targets, errors;
    std::vector<double> row_weights;
  };

  /// `groups` numbers the features by their kind, from 0. Throws if there is not the memory.
  RidgeRegression(Index rows, std::vector<Index> groups, Index n_targets);

  /// A row is its features and then its targets.
  Index row_size() const { return n_features() + n_targets_; }
  /// Overwrites the padded `rows`.
  void add(View<double> rows, const double* weights);
  /// Call it once, after all the rows.
  Solution solve(std::optional<double> alpha);

 private:
  Index n_features() const { return length(groups_); }
  void standardise();
  bool solve_by_rows(double alpha, Solution& solution) const;
  bool solve_by_features(double alpha, Solution& solution) const;
  /// Turns the weighted residuals in `solution.errors` into errors of rows that are left out.
  void leave_out(const std::vector<double>& leverages, Solution& solution) const;

  std::vector<Index> groups_;
  Index n_targets_, rows_, seen_ = 0;
  bool by_rows_;
  PaddedMatrix<double> kept_;      ///< Once standardised, each times the root of its weight.
  std::vector<double> weights_;    ///< Of the kept rows.
  PaddedMatrix<double> products_;  ///< Of the features and targets, or of the kept rows.
  std::vector<double> origin_;     ///< The first row, from which all are measured.
  std::vector<double> mean_, squares_, inverse_scale_;
  double total_weight_ = 0;
};

}  // namespace ncfast
