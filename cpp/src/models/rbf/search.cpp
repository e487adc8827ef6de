#include "models/rbf/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "models/rbf/plan.hpp"
#include "train/log_search.hpp"
#include "train/rprop.hpp"

namespace ncfast::rbf {

using namespace tuning;

Candidate fit_ridge(SystemPointer system, Ridge ridge, bool scored) {
  if (ridge.fixed) return {system, system->solve(*ridge.fixed, scored)};
  const double low = least_ridge * system->total_weight();
  const double high = greatest_ridge * system->total_weight();
  Candidate best{system, {}};
  const auto score = [&](double alpha) {
    Solution solution = system->solve(alpha, true);
    const double result = solution.score;
    if (result < best.solution.score) best.solution = std::move(solution);
    return result;
  };
  for (double start = std::max(ridge.guess, low); !best.solution.solved() && start <= high;
       start *= 100)
    minimise_on_log_scale(score, start, ridge_step, low, high);
  return best;
}

Candidate fit_width(const Widening& widening, Ridge ridge, double start) {
  Candidate best;
  const auto score = [&](double width) {
    // Wider units are closer to dependent, and need a far smaller ridge to fit as closely.
    if (best.solution.solved()) ridge.guess = best.solution.alpha * std::pow(best.width / width, 3);
    Candidate fit = fit_ridge(widening(width), ridge);
    fit.width = width;
    const double result = fit.solution.score;
    if (fit.beats(best)) best = std::move(fit);
    return result;
  };
  minimise_on_log_scale(score, start, width_step, start / width_range, start * width_range);
  return best;
}

Candidate find_width(const Widening& widening, Auto<double> alpha, const Points& points) {
  const double radius = points.radius();
  Candidate best;
  int worse = 0;
  for (double width = widest_scan * radius;
       width > narrowest_scan * radius && worse < scan_patience; width /= scan_step) {
    const SystemPointer system = widening(width);
    double score = HUGE_VAL;
    for (const double share : {noisy_ridge, clean_ridge}) {
      Candidate fit{system, system->solve(alpha.value_or(share * system->total_weight()), true),
                    width};
      score = std::min(score, fit.solution.score);
      if (fit.beats(best)) best = std::move(fit);
      if (alpha) break;
    }
    worse = score > scan_loss * best.solution.score ? worse + 1 : 0;
  }
  best = fit_width(widening, {alpha, best.solution.alpha}, best.width);
  if (alpha || best.width > narrow_width * radius) return best;

  // Units that shrink away from all other points predict the mean there, which scores as well as
  // anything on pure noise. They only memorise, so they must beat smooth ones by a standard error.
  Candidate smooth = fit_ridge(widening(radius), {{}, noisy_ridge * points.total_weight});
  smooth.width = radius;
  const double margin = 1 / std::sqrt(double(points.observations.size()));
  return best.solution.score < (1 - margin) * smooth.solution.score ? best : smooth;
}

Candidate solved(Candidate fit, double alpha) {
  const double total = fit.system->total_weight();
  for (alpha = std::max(10 * alpha, 1e-15 * total); !fit.solution.solved(); alpha *= 10) {
    require(alpha < 1e30 * total,
            "the units' responses overflow; use a larger width, or standardize");
    fit.solution = fit.system->solve(alpha, false);
  }
  return fit;
}

// By Rprop on the logarithms: it needs no line search, and the signs of a gradient survive the
// rounding errors of a nearly singular kernel matrix.
std::pair<Basis, double> fit_input_widths(const Sites& sites, Basis basis, double alpha,
                                          const std::vector<Index>& feature_of) {
  alpha = std::max(alpha, 1e3 * least_ridge * sites.points.total_weight);
  const Index d = feature_of.back() + 1;
  const double reach = std::log(input_width_range), start_alpha = alpha;
  const double lowest = std::log(100 * least_ridge * sites.points.total_weight / start_alpha);
  const Widths start = basis.widths();
  Eigen::ArrayXd logs = Eigen::ArrayXd::Zero(d + 1);
  Rprop rule(d + 1, first_log_step, step_growth);
  for (int iteration = 0; iteration < evidence_steps; ++iteration) {
    const std::vector<double> by_input = evidence_gradient(sites, basis, alpha);
    if (by_input.empty()) break;
    std::vector<double> gradient(d);
    for (Index k = 0; k < basis.features(); ++k) gradient[feature_of[k]] += by_input[k];
    gradient.push_back(by_input.back());
    const Eigen::ArrayXd before = logs;
    logs += rule.step(map(gradient)).array();
    logs.head(d) = logs.head(d).max(-reach).min(reach);
    logs[d] = std::max(logs[d], lowest);
    // In twice the log likelihood of each output. What is held at a bound has nothing to gain.
    const double expected_gain = (rule.signs == 0 || logs != before)
                                     .select(map(gradient).array().abs() * rule.steps, 0)
                                     .sum();
    Widths widths = start;
    for (Index k = 0; k < basis.features(); ++k)
      widths.of_input[k] *= std::exp(logs[feature_of[k]]);
    basis = Basis(basis.kernel(), basis.centers(), std::move(widths), basis.tail());
    alpha = start_alpha * std::exp(logs[d]);
    if (expected_gain < 1) break;
  }
  return {std::move(basis), alpha};
}

}  // namespace ncfast::rbf
