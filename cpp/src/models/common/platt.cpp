#include "models/common/platt.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

constexpr Index least_rows_to_shift = 40;
constexpr double least_scale = 0.01;  // For scores whose spread is 1. It keeps their order.
constexpr double shift_prior = 0.1;   // In rows. Equal classes leave the shift undetermined.
constexpr double absent_logit = -30;

struct LocalLoss {
  double value = 0;
  Eigen::Vector2d gradient = Eigen::Vector2d::Zero();
  Eigen::Matrix2d hessian = Eigen::Matrix2d::Zero();
};

// Logistic regression on two features of a class that has rows: its score, and its log share.
class PlattLoss {
 public:
  PlattLoss(const HeldOutScores& held_out, const std::vector<double>& class_weights)
      : weights_(held_out.weights), distinct_(held_out.distinct) {
    const Index rows = length(weights_), classes = length(class_weights);
    std::vector<double> held_weights(classes);
    std::vector<Index> column(classes);
    for (Index i = 0; i < rows; ++i) held_weights[held_out.codes[i]] += weights_[i];
    const double total = map(class_weights).sum();
    scores_ = Array<double>(rows, (map(class_weights).array() > 0).count());
    for (Index c = 0; c < classes; ++c) {
      if (class_weights[c] == 0) continue;
      column[c] = length(log_shares_);
      log_shares_.push_back(std::log(class_weights[c] / total));
      if (classes > 2 || c == 1)
        map(scores_).col(column[c]) = map(held_out.scores).col(classes > 2 ? c : 0);
    }
    for (Index i = 0; i < rows; ++i) {
      const int code = held_out.codes[i];
      truths_.push_back(column[code]);
      weights_[i] *= class_weights[code] / total / held_weights[code];
      map(scores_).row(i).array() -= map(scores_).row(i).mean();
    }
    spread_ = std::max(map(scores_).cwiseAbs().mean(), 1e-6);
    map(scores_) /= spread_;
  }

  double spread() const { return spread_; }

  // As in Platt's method, a little doubt about the labels keeps the scale finite.
  LocalLoss at(const Eigen::Vector2d& factors) const {
    const double rows = double(distinct_), doubt = 1 / (rows + 2);
    const auto shares = map(log_shares_);
    const Eigen::VectorXd priors = shares.array().exp();
    LocalLoss loss;
    Eigen::Matrix2Xd features(2, scores_.cols());
    Eigen::VectorXd logits, p;
    for (Index i = 0; i < scores_.rows(); ++i) {
      features << map(scores_).row(i), shares.transpose();
      logits = features.transpose().lazyProduct(factors);
      const double top = logits.maxCoeff();
      p = (logits.array() - top).max(-700.0).exp();
      const double sum = p.sum();
      p /= sum;
      const Eigen::Vector2d expected = features.lazyProduct(p),
                            target = (1 - doubt) * features.col(truths_[i]) +
                                     doubt * features.lazyProduct(priors);
      loss.value += weights_[i] * (top + std::log(sum) - target.dot(factors));
      loss.gradient += weights_[i] * (expected - target);
      features.colwise() -= expected;
      loss.hessian += weights_[i] * (features * p.asDiagonal()).lazyProduct(features.transpose());
    }
    check_interrupt();
    const double prior = shift_prior / rows;
    loss.value += prior * factors[1] * factors[1] / 2;
    loss.gradient[1] += prior * factors[1];
    loss.hessian.diagonal() += Eigen::Vector2d(1e-12, prior);
    return loss;
  }

 private:
  Array<double> scores_;
  std::vector<double> weights_, log_shares_;
  std::vector<Index> truths_;
  Index distinct_;
  double spread_;
};

// Newton's step, for a scale that stays above its bound.
Eigen::Vector2d newton_step(const LocalLoss& loss, double scale, bool shifts) {
  const Eigen::Matrix2d& h = loss.hessian;
  const double free = shifts ? -(h.inverse() * loss.gradient)[0] : -loss.gradient[0] / h(0, 0);
  const double step = std::clamp(free, least_scale - scale, 4 * scale + 1);
  return {step, shifts ? -(loss.gradient[1] + h(0, 1) * step) / h(1, 1) : 0};
}

}  // namespace

Calibration platt_scaling(const HeldOutScores& held_out, const std::vector<double>& class_weights,
                          bool shifts) {
  shifts = shifts && held_out.distinct >= least_rows_to_shift;
  const PlattLoss objective(held_out, class_weights);
  Eigen::Vector2d factors(1, 0);
  LocalLoss loss = objective.at(factors);
  double reach = 1;
  for (int iteration = 0; iteration < 60; ++iteration) {
    const Eigen::Vector2d step = reach * newton_step(loss, factors[0], shifts);
    if (!(-step.dot(loss.gradient) > 1e-8 * loss.value)) break;
    const LocalLoss next = objective.at(factors + step);
    reach = next.value < loss.value ? std::min(1.0, 4 * reach) : reach / 4;
    if (!(next.value < loss.value)) continue;
    factors += step;
    loss = next;
  }

  const double largest = map(class_weights).maxCoeff();
  std::vector<double> offsets;
  for (const double weight : class_weights)
    offsets.push_back(weight > 0 ? factors[1] * std::log(weight / largest) : shifts * absent_logit);
  if (offsets.size() == 2) offsets = {offsets[1] - offsets[0]};
  return {factors[0] / objective.spread(), std::move(offsets), loss.value};
}

}  // namespace ncfast
