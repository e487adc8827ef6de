// Puts an Objective with weight decay before a full-batch optimiser, and estimates that decay by
// MacKay's evidence.
#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "train/optimiser.hpp"
#include "train/solvers.hpp"

namespace ncfast {
namespace {

constexpr Index most_curvature_weights = 6000;

// (summed loss + alpha / 2 |w|^2) / summed weight, over the packed parameters.
template <class T>
class DecayedLoss final : public Problem {
 public:
  DecayedLoss(const Objective<T>& objective, SolverChoices& choices)
      : objective_(objective),
        layout_(objective.layout()),
        choices_(choices),
        total_(objective.samples().total_weight()),
        decays_(layout_.count()),
        values_(layout_.size()) {
    for (const Segment& segment : layout_.segments())
      decays_.segment(segment.packed_offset, segment.rows * segment.cols)
          .setConstant(segment.decays);
  }

  Index evaluations() const { return evaluations_; }

  Point at(Vector weights) override {
    const Buffer<double> sums = sum(weights, true);
    Vector gradient(weights.size());
    layout_.pack(sums.data(), gradient.data());
    gradient = (gradient + choices_.alpha * decays_.cwiseProduct(weights)) / total_;
    const double loss = gradient.allFinite() ? decayed(sums.back(), weights) : std::nan("");
    return {std::move(weights), std::move(gradient), loss};
  }

  double loss_at(const Vector& weights) override {
    return decayed(sum(weights, false).back(), weights);
  }

  PaddedMatrix<double> curvature(const Vector& weights) override {
    const Index size = weights.size(), stride = padded_stride<double>(size);
    if (curved_at_.size() == 0 || curved_at_ != weights) {
      layout_.unpack(weights.data(), values_.data());
      gram_ = objective_.jacobian_gram(values_.data());
    }
    curved_at_ = weights;
    PaddedMatrix<double> matrix(size, size);
    for (Index i = 0; i < size; ++i) {
      Eigen::Map<Vector>(&matrix(i, i), size - i) =
          Eigen::Map<Vector>(&gram_[i * stride + i], size - i) * (1 / total_);
      matrix(i, i) += choices_.alpha * decays_[i] / total_;
    }
    return matrix;
  }

  // MacKay (1992). Of the weights that decay, gamma = count - alpha trace(inverse Hessian) are set
  // by the data, and the evidence is highest at alpha = gamma * noise variance / |w|^2.
  // Returns the factor by which alpha changed.
  double update_alpha(Point& point) {
    PaddedMatrix<double> hessian = curvature(point.weights);
    const Index size = hessian.rows();
    const double decay = choices_.alpha / total_;
    for (Index i = 0; i < size; ++i) hessian(i, i) += 1e-3 * decay + 1e-12 * hessian(i, i);
    if (!cholesky(hessian.view())) return scale_alpha(2, point);
    PaddedMatrix<double> root(size, size);
    invert_upper(hessian.view(), root.view());
    double gamma = 0;
    for (Index i = 0; i < size; ++i) {
      const double variance = Eigen::Map<Vector>(&root(i, i), size - i).squaredNorm();
      gamma += decays_[i] * std::max(0.0, 1 - decay * variance);
    }
    choices_.effective_parameters = gamma + double(size) - decays_.sum();

    const double squares = decays_.dot(point.weights.cwiseAbs2());
    const double count = objective_.samples().count();
    double noise = total_ / count;  // A likelihood has no noise level to estimate.
    if (objective_.is_least_squares()) {
      const double residuals = count * double(objective_.jacobian_rows());
      noise = (2 * point.loss * total_ - choices_.alpha * squares) /
              std::max(residuals - gamma, 0.05 * residuals);
    }
    const double wanted = std::clamp(gamma * noise / (squares + 1e-300), 1e-13 * total_, total_);
    return scale_alpha(std::clamp(wanted / choices_.alpha, 0.1, 3.0), point);
  }

 private:
  double scale_alpha(double factor, Point& point) {
    choices_.alpha *= factor;
    point = at(point.weights);
    return factor;
  }

  Buffer<double> sum(const Vector& weights, bool with_gradient) {
    ++evaluations_;
    layout_.unpack(weights.data(), values_.data());
    return objective_.sum_all(values_.data(), with_gradient);
  }

  double decayed(double summed_loss, const Vector& weights) const {
    return (summed_loss + choices_.alpha / 2 * decays_.dot(weights.cwiseAbs2())) / total_;
  }

  const Objective<T>& objective_;
  const Layout<T>& layout_;
  SolverChoices& choices_;
  double total_;
  Vector decays_;  // 1 for the weights that decay, 0 for the others.
  Buffer<T> values_;
  Index evaluations_ = 0;
  Vector curved_at_;
  Buffer<double> gram_;
};

template <class T>
void require_curvature(const Objective<T>& objective, const char* user, const char* way_out) {
  const Index count = objective.layout().count();
  require(objective.jacobian_rows() > 0, user, " does not apply to this model; ", way_out);
  require(count <= most_curvature_weights, user, " works with a matrix of ", count, " x ", count,
          " for this model, and takes at most ", most_curvature_weights, " weights; ", way_out);
  require_memory(8.0 * double(count * count) * (5 + threads_for(1e12)), user, way_out);
}

}  // namespace

template <class T>
void train_on_full_batch(SettledFit<T> fit, Parameters<T>& parameters, Report& report) {
  SolverChoices& choices = parameters.choices;
  if (choices.solver == Solver::lm)
    require_curvature(fit.objective, "solver='lm'", "use solver='lbfgs' or 'adam'");
  if (fit.evidence) {
    require_curvature(fit.objective, "alpha='evidence'", "give alpha a number");
    choices.alpha = std::max(choices.alpha, 1e-10);
  }
  DecayedLoss<T> problem(fit.objective, choices);
  Vector weights(parameters.layout.count());
  parameters.layout.pack(parameters.data(), weights.data());
  const std::shared_ptr<const Checkpoint> saved = std::exchange(parameters.checkpoint, nullptr);
  if (saved && !saved->rounding.empty()) weights += map(saved->rounding);
  Point point = problem.at(std::move(weights));
  require(std::isfinite(point.loss), "the loss overflows before training; use standardize=True");

  // The evidence holds near a minimum, so the weights get some iterations between estimates.
  const Index period = choices.solver == Solver::lm ? 5 : 50;
  double alpha_change = fit.evidence ? 2 : 1;
  const auto alpha_moves = [&] { return std::abs(std::log(alpha_change)) > 0.02; };
  std::unique_ptr<Optimiser> optimiser = make_optimiser(choices.solver);
  fit.loop.on_plateau = alpha_moves;
  fit.loop.signature = [&] { return point.loss; };
  Index earlier = 0;
  if (saved && fit.driver.resumes(fit.loop, report)) {
    optimiser->restore(*saved);
    if (fit.evidence) alpha_change = saved->alpha_change;
    earlier = report.n_iter;
  }
  // Short warm fits add up to a long one, so they do not each end on an estimate.
  const Index max_iter = fit.driver.limits().max_iter;
  const bool ends_on_estimate = !fit.options.warm_start || max_iter > period;
  fit.loop.pass = [&](Index done) -> Pass {
    const bool moved = optimiser->advance(problem, point);
    const Index passes = earlier + done + 1;
    const bool due =
        (passes > period && passes % period == 0) || (ends_on_estimate && done + 1 == max_iter);
    if (fit.evidence && (!moved || due)) {
      alpha_change = problem.update_alpha(point);
      if (choices.solver != Solver::lm) optimiser = make_optimiser(choices.solver);
    }
    parameters.layout.unpack(point.weights.data(), parameters.data());
    if (!moved && !alpha_moves()) return {point.loss, "minimum"};
    const std::optional<Index> max_fun = fit.options.max_fun;
    return {point.loss, max_fun && problem.evaluations() >= *max_fun ? "max_fun" : nullptr, false};
  };
  fit.driver.run(fit.loop, report);
  if (!report.patience) return;

  Checkpoint checkpoint = optimiser->save();
  checkpoint.alpha_change = alpha_change;
  if constexpr (std::is_same_v<T, float>)
    for (const double weight : point.weights) checkpoint.rounding.push_back(weight - T(weight));
  parameters.checkpoint = std::make_shared<const Checkpoint>(std::move(checkpoint));
}

template void train_on_full_batch(SettledFit<float>, Parameters<float>&, Report&);
template void train_on_full_batch(SettledFit<double>, Parameters<double>&, Report&);

}  // namespace ncfast
