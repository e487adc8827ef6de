#include "models/narx/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "base/errors.hpp"

namespace ncfast {
namespace {

// Lags. The longest order holds a month of days, and keeps most of each recording, several steps a
// weight, and few inputs.
constexpr Index steps_per_lag = 4, most_inputs = 200;
// Fewer steps cannot rank models; and without outside inputs, fewer than the last seldom show more
// than a small network finds.
constexpr Index least_search_steps = 16, least_network_steps = 50, ample_steps = 200;
// From so many steps on, trials are costly, and clear enough for a few to do.
constexpr Index plentiful_steps = 3000;
constexpr Index least_pooled_recordings = 10, least_pooled_steps = 1000;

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

SolverDefaults plan_solver(const NarxOptions& options, const NarxStructure& structure,
                           Index steps) {
  const double residuals = double(steps) * double(options.horizon * structure.n_series);
  const auto weights = double(count_weights(structure));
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
  return std::tie(s.lags, s.exog_lags, s.hidden_layer_sizes, s.activation, s.differences,
                  s.series_scaling);
}

Index hidden_units(Index steps) {
  return Index(
      std::clamp(std::sqrt(double(steps)) / root_steps_per_unit, least_hidden, most_hidden));
}

bool names_network(const NarxOptions& options) {
  return options.hidden_layer_sizes && options.solver && (options.alpha || options.evidence);
}

// Whether the user says how to train, so that the fit must be one network, trained that way.
bool names_training(const NarxOptions& o) {
  return o.solver || o.alpha || o.evidence || o.max_iter || o.n_init || o.max_fun ||
         o.horizon > 1 || o.early_stopping.value_or(false) || o.dropout > 0 || o.input_noise > 0 ||
         o.layer_learning_rates || (o.hidden_layer_sizes && !o.hidden_layer_sizes->empty());
}

}  // namespace

Index count_weights(const NarxStructure& structure) {
  const auto inputs = double(structure.n_inputs()), outputs = double(structure.n_series);
  double count = structure.hidden_layer_sizes.empty() ? 0 : inputs * outputs, below = inputs;
  for (const Index units : structure.hidden_layer_sizes) {
    count += (below + 1) * double(units);
    below = double(units);
  }
  return Index(std::min(count + (below + 1) * outputs, 1e18));
}

std::vector<Index> list_lags(const Lags& lags) {
  if (const Index* count = std::get_if<Index>(&lags)) {
    std::vector<Index> list(*count);
    std::iota(list.begin(), list.end(), 1);
    return list;
  }
  const auto& list = std::get<std::vector<Index>>(lags);
  const std::set<Index> ordered(list.begin(), list.end());
  return {ordered.begin(), ordered.end()};
}

std::vector<Index> with_seasons(std::vector<Index> lags, const std::vector<Index>& seasons) {
  for (const Index season : seasons) lags.insert(lags.end(), {season - 1, season, season + 1});
  return list_lags(lags);
}

Lengths summarise_lengths(const std::vector<Range>& recordings) {
  std::vector<Index> all;
  for (const Range recording : recordings) all.push_back(recording.count);
  std::sort(all.begin(), all.end());
  const Index median = all[all.size() / 2];
  return {std::accumulate(all.begin(), all.end(), Index(0)), median, length(all),
          *std::lower_bound(all.begin(), all.end(), median / 3)};
}

SearchPlan plan_search(const NarxOptions& options, const NarxStructure& channels,
                       const Lengths& lengths, Index longest_season, bool validates) {
  SearchPlan plan;
  const bool driven = channels.n_exog > 0, many = lengths.count > 1;
  const double kept = 1 - plan.held_out_share,
               held_out = plan.held_out_share * double(lengths.steps);
  plan.holds_out = lengths.steps >= least_search_steps && lengths.median >= 4;
  plan.trains = !names_training(options) && !validates;
  plan.smooths = plan.trains && !driven && !many && !options.lags &&
                 options.differences.value_or(1) == 1 &&
                 options.series_scaling != SeriesScaling::each;
  // Most of the early steps keep a prediction, and every recording is long enough to forecast from.
  plan.most_reach = std::max<Index>(
      1, std::min(many ? lengths.median * 11 / 20 : Index(kept * double(lengths.median)) / 2,
                  lengths.shortest - 1));
  plan.most_inputs = std::min(most_inputs, Index(kept * double(lengths.steps)) / steps_per_lag);

  plan.linear_orders = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
  plan.differences = options.differences ? std::vector<Index>{*options.differences}
                     : options.lags      ? std::vector<Index>{0}
                                         : std::vector<Index>{0, 1};
  plan.scalings = {options.series_scaling.value_or(SeriesScaling::shared)};
  if (!options.series_scaling && many && !driven && !options.lags)
    plan.scalings.push_back(SeriesScaling::each);

  const bool ample = driven || lengths.steps >= ample_steps;
  const bool linear = options.hidden_layer_sizes && options.hidden_layer_sizes->empty();
  if (!linear && !names_network(options) && lengths.steps >= least_network_steps) {
    // A short series pays for one small network; a long one for few, as each is costly.
    plan.network_orders = {2};
    plan.decays = {0.03, 3e-4};
    plan.hidden_units = hidden_units(lengths.steps);
    if (lengths.steps >= plentiful_steps) {
      plan.network_orders = {2, 4, 7};
      plan.decays = {0.1, 3e-3, 3e-5};
    } else if (ample) {
      plan.network_orders = {2, 3, 4, 6, 10};
      plan.decays = {0.3, 0.05, 5e-3, 1e-4};
      plan.halves_hidden = driven;
    }
    if (plan.scalings.back() == SeriesScaling::each && !driven && !options.lags &&
        lengths.count >= least_pooled_recordings && lengths.steps >= least_pooled_steps)
      plan.pooled_lags = std::min(plan.most_reach, std::max<Index>(16, 4 * longest_season));
  }
  if (driven && lengths.steps < plentiful_steps) plan.finalists = 11;
  const Index effort = lengths.steps < plentiful_steps ? 2 : 1;

  // A plant is asked for long simulations, and a forecaster for a season or so.
  const Index season = std::min<Index>(longest_season, 400);
  const auto end = Index(plan.held_out_share * double(lengths.median));
  plan.run_length = std::clamp<Index>(end, 1, driven ? 2000 : std::max<Index>(12, season * 3 / 2));
  plan.runs = driven ? std::max<Index>(8, 4000 / plan.run_length) : many ? 2000 : 64;
  if (plan.trains && driven) plan.rounds = {{effort * 10, 16, 20}, {effort * 6, 64, 20}};
  if (plan.trains && !driven && many) plan.rounds = {{4, std::min<Index>(plan.run_length, 18), 20}};
  if (many && !driven) plan.trial_steps = 4000;

  // Held-out runs that do not overlap are about independent.
  const double luck = std::sqrt(double(driven ? 1 : plan.run_length) / held_out);
  plan.margin = 0.1 * luck;
  plan.season_margin = many && !driven ? 0 : 0.1;
  plan.one_step_margin = 2.5 / std::sqrt(held_out);
  plan.smoother_margin = (ample ? 0.4 : 1.5) * luck;
  return plan;
}

bool is_pooled_network(const NarxStructure& structure) {
  return structure.series_scaling == SeriesScaling::each && !structure.hidden_layer_sizes.empty();
}

SolverDefaults plan_pooled_solver(Index runs) {
  constexpr Index steps_of_weights = 3000, most_pooled_passes = 20;
  SolverDefaults defaults;
  defaults.batch_size = 64;
  defaults.peak_learning_rate = 2e-3;
  defaults.clip_norm = closed_loop_clip_norm;
  defaults.max_iter =
      std::clamp<Index>(steps_of_weights * defaults.batch_size / runs, 1, most_pooled_passes);
  return defaults;
}

// Errors of a driven plant take long to settle.
SpreadPlan plan_spread(const NarxStructure& structure, const Lengths& lengths) {
  const Index horizon = std::clamp<Index>((lengths.median - structure.reach()) / 3, 1,
                                          structure.n_exog > 0 ? 128 : 48);
  return {horizon, std::clamp<Index>(lengths.steps / horizon, 48, 1024)};
}

Index least_squares_steps(Index inputs) {
  return base_linear_steps + linear_steps_per_input * inputs;
}

NarxPlan plan_narx(const NarxOptions& options, NarxStructure structure, Index steps,
                   const NarxStructure* fitted, double fitted_alpha) {
  structure.hidden_layer_sizes = options.hidden_layer_sizes.value_or(
      fitted ? fitted->hidden_layer_sizes : std::vector<Index>{hidden_units(steps)});
  structure.activation = options.activation;
  require(!fitted || network_of(structure) == network_of(*fitted),
          "a fit that goes on from an earlier one needs the same lags, differences, "
          "series_scaling, layer sizes and activation");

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
  }
  if (!fitted && !structure.hidden_layer_sizes.empty() && !names_network(options) &&
      !uses_minibatches(plan.solver.solver))
    plan.stability = StabilityTest{};
  return plan;
}

}  // namespace ncfast
