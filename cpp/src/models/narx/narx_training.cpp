// From options and recordings to a trained NarxState: scaling, defaults, start and solver.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/moments.hpp"
#include "models/narx/narx_backtest.hpp"
#include "models/narx/narx_linear.hpp"
#include "models/narx/narx_objective.hpp"

namespace ncfast {
namespace {

Scaling channel_scaling(const std::vector<Recording>& recordings) {
  Moments series, outside;
  for (Index r = 0; r < length(recordings); ++r) {
    const auto add = [&](Moments& moments, const Table& table, const char* name) {
      moments.merge(measure(table, Samples(table.rows), Missing::refuse,
                            table_name(name, r, length(recordings)).c_str()));
    };
    add(series, recordings[r].y, "y");
    if (recordings[r].exog.cols > 0) add(outside, recordings[r].exog, "exog");
  }
  std::vector<double> mean, scale;
  for (const Scaling& part : {series.standardizing_targets(), outside.standardizing()}) {
    mean.insert(mean.end(), part.mean().begin(), part.mean().end());
    scale.insert(scale.end(), part.scale().begin(), part.scale().end());
  }
  return Scaling(std::move(mean), std::move(scale));
}

Recipe plan(const NarxOptions& options, double steps, double weights, Index n_series) {
  const double residuals = steps * double(options.horizon * n_series);
  const bool noisy = options.dropout > 0 || options.input_noise > 0;
  const bool small = (residuals + weights) * weights * weights <= 2e9;
  Recipe recipe;
  recipe.solver = options.solver.value_or(noisy   ? Solver::adam
                                          : small ? Solver::lm
                                                  : Solver::lbfgs);
  const double passes = std::clamp(1e10 / (residuals * weights), 20.0, 200.0);
  recipe.max_iter = recipe.solver == Solver::lm
                        ? 100
                        : Index(uses_minibatches(recipe.solver) ? passes : 5 * passes);
  recipe.clip_norm = options.horizon > 1 ? 1 : 0;
  return recipe;
}

}  // namespace

template <class T>
NarxState<T> train_narx(const NarxOptions& options, const std::vector<Recording>& recordings,
                        const std::vector<Recording>& validation, const NarxState<T>* previous,
                        Scaling& channels, Report& report) {
  require(!recordings.empty(), "y holds no recordings");
  NarxState<T> state = previous ? *previous : NarxState<T>();
  NarxStructure& shape = state.structure;
  if (!previous) {
    shape.n_series = recordings[0].y.cols;
    shape.n_exog = recordings[0].exog.cols;
  }
  require_shapes(recordings, shape.n_series, shape.n_exog);
  if (!previous)
    channels =
        options.standardize ? channel_scaling(recordings) : Scaling(shape.n_series + shape.n_exog);
  const Tape<T> tape = make_tape<T>(recordings, channels);

  NarxOptions settled = options;
  if (previous && !options.lags) settled.lags = shape.lags;
  if (previous && !options.exog_lags) settled.exog_lags = shape.exog_lags;
  choose_lags(settled, tape, shape);
  std::vector<Range> stretches = tape.predictable(shape.reach());
  const auto steps = double(count_steps(stretches));
  if (options.hidden_layer_sizes)
    shape.hidden_layer_sizes = *options.hidden_layer_sizes;
  else if (!previous)
    shape.hidden_layer_sizes = {Index(std::clamp(std::sqrt(steps) / 3, 3.0, 16.0))};
  shape.activation = options.activation;
  require(!previous || (shape.lags == previous->structure.lags &&
                        shape.exog_lags == previous->structure.exog_lags &&
                        shape.hidden_layer_sizes == previous->structure.hidden_layer_sizes &&
                        shape.activation == previous->structure.activation),
          "a fit that goes on from an earlier one needs the same lags, layer sizes and activation");
  Layout<T> layout = state.build(options.layer_learning_rates.value_or(std::vector<double>()));
  if (previous)
    state.parameters.layout = std::move(layout);
  else
    state.parameters = Parameters<T>(std::move(layout), options.random_state);
  state.delays = DelayLines(shape);
  const Range last = tape.recordings.back();
  const Index kept = std::min(last.count, shape.reach());
  state.last_steps = Array<T>(tape.values.view().slice({last.end() - kept, kept}));

  Tape<T> own_validation;
  std::vector<Range> held_out;
  if (!validation.empty()) {
    require_shapes(validation, shape.n_series, shape.n_exog, "_val");
    own_validation = make_tape<T>(validation, channels, "_val");
    held_out = own_validation.predictable(shape.reach());
    require(!held_out.empty(), "y_val needs more steps than the longest lag, ", shape.reach());
  } else if (options.early_stopping.value_or(false)) {
    held_out = cut_ends(stretches, options.validation_fraction);
    require(!held_out.empty(),
            "early_stopping has no steps to hold out; pass y_val or turn it off");
  }
  NarxObjective<T> training(state, tape.values, stretches, steps_of(stretches), options);
  const NarxObjective<T> watched(state, (validation.empty() ? tape : own_validation).values,
                                 held_out, steps_of(held_out), options);

  Task<T> task{training, held_out.empty() ? nullptr : &watched, {}};
  Array<double> linear;
  if (!previous) {
    linear = fit_linear(shape, tape.values, training.samples());
    task.initialise = [&](Parameters<T>& p) { state.initialise(linear, options.init_range, p); };
  }
  Recipe recipe = plan(options, steps, double(state.parameters.layout.count()), shape.n_series);
  const bool backtests =
      !options.alpha && !options.evidence && state.has_hidden() && !uses_minibatches(recipe.solver);
  if (backtests)
    recipe.alpha = previous ? previous->parameters.choices.alpha
                            : choose_alpha(state, tape.values, stretches, options, recipe);
  minimise(task, options, recipe, previous ? Start::warm : Start::fresh, state.parameters, report);

  // Under a weak decay, hidden units and the linear path can grow large and cancel. A forecast that
  // strays from the data then saturates the units, and leaves an unstable path on its own.
  if (backtests && !previous && !report.halted() &&
      runs_away(state, tape.values, stretches, linear)) {
    training.hold_feedback();
    minimise(task, options, recipe, Start::fresh, state.parameters, report = {});
  }
  return state;
}

template NarxState<float> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                     const std::vector<Recording>&, const NarxState<float>*,
                                     Scaling&, Report&);
template NarxState<double> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                      const std::vector<Recording>&, const NarxState<double>*,
                                      Scaling&, Report&);

}  // namespace ncfast
