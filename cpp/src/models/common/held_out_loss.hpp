// The loss by which answers for held-out rows are compared.
#pragma once

#include <ncfast/dataset.hpp>
#include <string>
#include <vector>

namespace ncfast {

/// A classifier's is the log loss. A regressor's is in the units of its targets; several targets
/// are each divided by their deviation, and averaged.
class HeldOutLoss {
 public:
  enum class Kind { squared_error, huber, poisson, quantile };

  /// `parameter` is Huber's corner, in deviations, or the quantile.
  explicit HeldOutLoss(Kind kind = Kind::squared_error, double parameter = 0)
      : kind_(kind), parameter_(parameter) {}

  /// Takes the units and the constant answer from the rows of a fit.
  void adapt_to(const Dataset& data);

  std::string name() const;
  /// Of the class probabilities or predicted targets in `answer`, for one table row of `data`.
  double operator()(const double* answer, const Dataset& data, Index row) const;
  /// The best answer that ignores the inputs.
  const std::vector<double>& constant() const { return constant_; }

 private:
  Kind kind_;
  double parameter_;
  bool classifies_ = false;
  std::vector<double> deviations_, constant_;
};

}  // namespace ncfast
