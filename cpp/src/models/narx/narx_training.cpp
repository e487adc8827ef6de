// From options and recordings to a trained NarxState: a plan, and then the shared fit.
#include <algorithm>

#include "base/errors.hpp"
#include "models/narx/narx_backtest.hpp"
#include "models/narx/narx_free_run.hpp"
#include "models/narx/narx_linear.hpp"
#include "models/narx/narx_objective.hpp"
#include "models/narx/narx_search.hpp"

namespace ncfast {
namespace {

// `shape` with whatever the options say of the delay lines.
NarxStructure with_named_delays(const NarxOptions& options, NarxStructure shape) {
  if (options.seasons) shape.seasons = list_lags(*options.seasons);
  if (options.lags)
    shape.lags =
        with_seasons(list_lags(*options.lags), options.seasons.value_or(std::vector<Index>()));
  if (options.exog_lags && shape.n_exog > 0) shape.exog_lags = list_lags(*options.exog_lags);
  shape.differences = options.differences.value_or(shape.differences);
  shape.series_scaling = options.series_scaling.value_or(shape.series_scaling);
  return shape;
}

// A model that measures each window is blind to a shift, and the mean of all series would cost the
// small ones their digits. So the centre becomes the value in the series' range that is nearest
// zero.
template <class T>
Scaling centred_near_zero(const Scaling& channels, const Tape<T>& tape, Index n_series) {
  std::vector<double> centres = channels.mean();
  for (Index k = 0; k < n_series; ++k) {
    double low = 0, high = 0;
    for (Index t = 0; t < tape.values.rows(); ++t) {
      low = std::fmin(low, tape.values(t, k));
      high = std::fmax(high, tape.values(t, k));
    }
    centres[k] = std::clamp(0.0, channels.undo(low, k), channels.undo(high, k));
  }
  return Scaling(centres, channels.scale());
}

template <class T>
std::vector<Range> steps_to_learn(const NarxStructure& shape, const Tape<T>& tape) {
  require(shape.n_inputs() > 0, "lags must not be empty, unless exog and exog_lags give inputs");
  Index longest = 0;
  for (const Range recording : tape.recordings) longest = std::max(longest, recording.count);
  require(longest > shape.reach(), "y has ", longest,
          " steps, but needs more than the longest lag, ", shape.reach());
  const std::vector<Range> stretches = predictable(shape, tape, tape.recordings);
  require(!stretches.empty(),
          "every step of y is missing, or has a missing value at one of its lags");
  return stretches;
}

// A state of this structure, with the weights of `previous` or else with room for them.
template <class T>
NarxState<T> make_state(const NarxOptions& options, const NarxStructure& structure,
                        const Tape<T>& tape, const std::vector<Range>& stretches,
                        const NarxState<T>* previous) {
  NarxState<T> state(
      structure, previous ? previous->delays : fit_delay_lines(structure, tape.values, stretches),
      options.random_state, options.layer_learning_rates.value_or(std::vector<double>()));
  if (previous) {
    const Layout<T> layout = state.parameters.layout;
    state.parameters = previous->parameters;
    state.parameters.layout = layout;
  }
  return state;
}

template <class T>
struct HeldOut {
  Tape<T> own_tape;  ///< Empty unless the user gave recordings.
  std::vector<Range> stretches;
};

// The user's `validation` recordings or, for early stopping, the ends of the `training` stretches.
template <class T>
HeldOut<T> hold_out_steps(const NarxOptions& options, const NarxStructure& structure,
                          const std::vector<Recording>& validation, const Scaling& channels,
                          std::vector<Range>& training) {
  HeldOut<T> held;
  if (!validation.empty()) {
    require_shapes(validation, structure.n_series, structure.n_exog, "_val");
    held.own_tape = make_tape<T>(validation, channels, "_val");
    held.stretches = predictable(structure, held.own_tape, held.own_tape.recordings);
    require(!held.stretches.empty(), "y_val needs more steps than the longest lag, ",
            structure.reach());
  } else if (options.early_stopping.value_or(false)) {
    held.stretches = cut_ends(training, options.validation_fraction);
    require(!held.stretches.empty(),
            "early_stopping has no steps to hold out; pass y_val or turn it off");
  }
  return held;
}

// One network on the delay lines of `shape`, trained as the options say.
template <class T>
NarxState<T> train_network(const NarxOptions& options, const NarxStructure& shape,
                           const Tape<T>& tape, const std::vector<Recording>& validation,
                           const NarxState<T>* previous, const Scaling& channels, Report& report) {
  const NarxStructure* fitted = previous ? &previous->structure : nullptr;
  std::vector<Range> stretches = steps_to_learn(shape, tape);
  NarxPlan plan = plan_narx(options, shape, count_steps(stretches), fitted,
                            previous ? previous->parameters.choices.alpha : 0);
  NarxState<T> state = make_state(options, plan.structure, tape, stretches, previous);
  const HeldOut<T> held = hold_out_steps<T>(options, shape, validation, channels, stretches);
  if (plan.backtest) plan.solver.alpha = choose_alpha(state, tape.values, stretches, options, plan);

  NarxObjective<T> training(state, tape.values, stretches, steps_of(stretches), options);
  const NarxObjective<T> watched(state, (validation.empty() ? tape : held.own_tape).values,
                                 held.stretches, steps_of(held.stretches), options);
  Task<T> task{training, held.stretches.empty() ? nullptr : &watched, {}};
  Array<double> linear;
  if (!previous) {
    linear = fit_linear(state, tape.values, training.samples());
    task.initialise = [&](Parameters<T>& p) {
      state.initialise(linear, options.init_range, T(plan.outgoing_gain), p);
    };
  }
  const Start start = previous ? Start::warm : Start::fresh;
  minimise(task, options, plan.solver, start, state.parameters, report);

  // Under a weak decay, hidden units and the linear path can grow large and cancel. A forecast that
  // strays from the data then saturates the units, and leaves an unstable path on its own.
  if (plan.stability && !report.halted() &&
      runs_away(state, tape.values, stretches, linear, *plan.stability)) {
    training.hold_feedback();
    report = {};
    minimise(task, options, plan.solver, start, state.parameters, report);
  }

  // Errors on the steps that were trained on are too small by Akaike's final prediction error.
  const auto steps = double(count_steps(stretches)), weights = double(shape.n_inputs() + 1);
  state.spread = measure_spread(
      state, tape, std::sqrt((steps + weights) / std::max(steps - weights, steps / 4)));
  return state;
}

}  // namespace

template <class T>
NarxState<T> train_narx(const NarxOptions& options, const std::vector<Recording>& recordings,
                        const std::vector<Recording>& validation,
                        const std::vector<Index>& calendar, const NarxState<T>* previous,
                        Scaling& channels, Report& report) {
  require(!recordings.empty(), "y holds no recordings");
  NarxStructure shape =
      previous ? previous->structure
               : NarxStructure{recordings[0].y.cols, recordings[0].exog.cols, {}, {}, {}};
  require_shapes(recordings, shape.n_series, shape.n_exog);
  shape = with_named_delays(options, shape);
  std::vector<Index> steps;
  for (const Recording& recording : recordings) steps.push_back(recording.y.rows);
  if (!previous)
    channels = options.standardize ? channel_scaling(recordings, steps, true)
                                   : Scaling(shape.n_series + shape.n_exog);
  Tape<T> tape = make_tape<T>(recordings, channels);

  std::optional<NarxState<T>> state;
  if (!previous && (!options.lags || (shape.n_exog > 0 && !options.exog_lags))) {
    Found<T> found = search_narx(options, shape, recordings, calendar, tape, channels,
                                 !validation.empty(), report);
    shape = found.structure;
    state = std::move(found.trained);
  }
  if (!previous && shape.series_scaling == SeriesScaling::each) {
    channels = centred_near_zero(channels, tape, shape.n_series);
    tape = make_tape<T>(recordings, channels);
  }
  if (!state) state = train_network(options, shape, tape, validation, previous, channels, report);

  const View<T> last = tape.values.view().slice(tape.recordings.back());
  const Index kept = std::min(last.rows, shape.reach());
  if (tape.has_missing) fill_missing(*state, last);
  state->last_steps = Array<T>(last.slice({last.rows - kept, kept}));
  return std::move(*state);
}

template NarxState<float> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                     const std::vector<Recording>&, const std::vector<Index>&,
                                     const NarxState<float>*, Scaling&, Report&);
template NarxState<double> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                      const std::vector<Recording>&, const std::vector<Index>&,
                                      const NarxState<double>*, Scaling&, Report&);

}  // namespace ncfast
