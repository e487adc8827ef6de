#include "models/narx/plan.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/errors.hpp"

namespace ncfast {
namespace {

// Lags. A linear model may see no use in a second lag that a network needs. The longest order holds
// a month of days, and keeps most of each recording, several steps a weight, and few inputs.
constexpr Index least_order = 2, most_order = 32, steps_per_lag = 4, most_inputs = 200;

// The linear model only starts the fit, and is close enough with this many steps.
constexpr Index base_linear_steps = 20000, linear_steps_per_input = 20;

// Hidden units grow with the root of the steps, but stay few enough for Levenberg-Marquardt.
constexpr double root_steps_per_unit = 3, least_hidden = 3, most_hidden = 16;

// Levenberg-Marquardt needs the fewest iterations, while one of them costs at most this much.
constexpr double most_lm_work = 2e9;
constexpr Index lm_iterations = 100;
// Other solvers get the passes that this many multiplications pay for. A full-batch one moves the
// weights only once in each.
constexpr double work_budget = 1e10, least_passes = 20, most_passes = 200, full_batch_factor = 5;
// Errors that are fed back through several steps can explode.
constexpr double closed_loop_clip_norm = 1;
// A trial only ranks the decays, so it need not converge.
constexpr Index trial_iterations_percent = 40;

double count_weights(const NarxStructure& structure) {
  const auto inputs = double(structure.n_inputs()), outputs = double(structure.n_series);
  double count = structure.hidden_layer_sizes.empty() ? 0 : inputs * outputs, below = inputs;
  for (const Index units : structure.hidden_layer_sizes) {
    count += (below + 1) * double(units);
    below = double(units);
  }
  return count + (below + 1) * outputs;
}

SolverDefaults plan_solver(const NarxOptions& options, const NarxStructure& structure,
                           Index steps) {
  const double residuals = double(steps) * double(options.horizon * structure.n_series);
  const double weights = count_weights(structure);
  const bool noisy = options.dropout > 0 || options.input_noise > 0;
  const bool small = (residuals + weights) * weights * weights <= most_lm_work;
  const double passes = std::clamp(work_budget / (residuals * weights), least_passes, most_passes);
  SolverDefaults defaults;
  defaults.solver = options.solver.value_or(noisy   ? Solver::adam
                                            : small ? Solver::lm
                                                    : Solver::lbfgs);
  defaults.max_iter = defaults.solver == Solver::lm       ? lm_iterations
                      : uses_minibatches(defaults.solver) ? Index(passes)
                                                          : Index(full_batch_factor * passes);
  defaults.clip_norm = options.horizon > 1 ? closed_loop_clip_norm : 0;
  return defaults;
}

auto network_of(const NarxStructure& s) {
  return std::tie(s.lags, s.exog_lags, s.hidden_layer_sizes, s.activation);
}

}  // namespace

LagOrders plan_lags(Index steps, Index median_length, Index channels) {
  const Index most = std::min({most_order, median_length / steps_per_lag,
                               steps / (steps_per_lag * channels), most_inputs / channels});
  return {std::clamp<Index>(most, 1, least_order), std::max<Index>(most, 1)};
}

Index least_squares_steps(Index inputs) {
  return base_linear_steps + linear_steps_per_input * inputs;
}

NarxPlan plan_narx(const NarxOptions& options, NarxStructure structure, Index steps,
                   const NarxStructure* fitted, double fitted_alpha) {
  const double units =
      std::clamp(std::sqrt(double(steps)) / root_steps_per_unit, least_hidden, most_hidden);
  structure.hidden_layer_sizes = options.hidden_layer_sizes.value_or(
      fitted ? fitted->hidden_layer_sizes : std::vector<Index>{Index(units)});
  structure.activation = options.activation;
  require(!fitted || network_of(structure) == network_of(*fitted),
          "a fit that goes on from an earlier one needs the same lags, layer sizes and activation");

  NarxPlan plan;
  plan.structure = structure;
  plan.solver = plan_solver(options, structure, steps);
  const bool decay_is_open = !options.alpha && !options.evidence &&
                             !structure.hidden_layer_sizes.empty() &&
                             !uses_minibatches(plan.solver.solver);
  if (decay_is_open && fitted) plan.solver.alpha = fitted_alpha;
  if (decay_is_open && !fitted) {
    plan.backtest = BacktestPlan{};
    plan.backtest->max_iter = plan.solver.max_iter * trial_iterations_percent / 100;
    plan.stability = StabilityTest{};
  }
  return plan;
}

}  // namespace ncfast
