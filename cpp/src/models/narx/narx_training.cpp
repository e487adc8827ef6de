// From options and recordings to a trained NarxState: a plan, and then the shared fit.
#include <algorithm>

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

// The channels and lags, which a warm start keeps where they are left open.
template <class T>
NarxStructure with_lags(NarxOptions options, const Tape<T>& tape, NarxStructure structure,
                        bool resuming) {
  if (resuming && !options.lags) options.lags = structure.lags;
  if (resuming && !options.exog_lags) options.exog_lags = structure.exog_lags;
  choose_lags(options, tape, structure);
  return structure;
}

// A state of this structure, with the weights of `previous` or else with room for them.
template <class T>
NarxState<T> make_state(const NarxOptions& options, const NarxStructure& structure,
                        const Tape<T>& tape, const NarxState<T>* previous) {
  NarxState<T> state;
  state.structure = structure;
  const Layout<T> layout =
      state.build(options.layer_learning_rates.value_or(std::vector<double>()));
  state.parameters = previous ? previous->parameters : Parameters<T>(layout, options.random_state);
  state.parameters.layout = layout;
  state.delays = DelayLines(structure);
  const Range last = tape.recordings.back();
  const Index kept = std::min(last.count, structure.reach());
  state.last_steps = Array<T>(tape.values.view().slice({last.end() - kept, kept}));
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
    held.stretches = held.own_tape.predictable(structure.reach());
    require(!held.stretches.empty(), "y_val needs more steps than the longest lag, ",
            structure.reach());
  } else if (options.early_stopping.value_or(false)) {
    held.stretches = cut_ends(training, options.validation_fraction);
    require(!held.stretches.empty(),
            "early_stopping has no steps to hold out; pass y_val or turn it off");
  }
  return held;
}

}  // namespace

template <class T>
NarxState<T> train_narx(const NarxOptions& options, const std::vector<Recording>& recordings,
                        const std::vector<Recording>& validation, const NarxState<T>* previous,
                        Scaling& channels, Report& report) {
  require(!recordings.empty(), "y holds no recordings");
  const NarxStructure* fitted = previous ? &previous->structure : nullptr;
  NarxStructure shape =
      fitted ? *fitted : NarxStructure{recordings[0].y.cols, recordings[0].exog.cols, {}, {}, {}};
  require_shapes(recordings, shape.n_series, shape.n_exog);
  if (!previous)
    channels =
        options.standardize ? channel_scaling(recordings) : Scaling(shape.n_series + shape.n_exog);
  const Tape<T> tape = make_tape<T>(recordings, channels);
  shape = with_lags(options, tape, shape, previous != nullptr);
  std::vector<Range> stretches = tape.predictable(shape.reach());

  NarxPlan plan = plan_narx(options, shape, count_steps(stretches), fitted,
                            previous ? previous->parameters.choices.alpha : 0);
  NarxState<T> state = make_state(options, plan.structure, tape, previous);
  const HeldOut<T> held = hold_out_steps<T>(options, shape, validation, channels, stretches);
  if (plan.backtest) plan.solver.alpha = choose_alpha(state, tape.values, stretches, options, plan);

  NarxObjective<T> training(state, tape.values, stretches, steps_of(stretches), options);
  const NarxObjective<T> watched(state, (validation.empty() ? tape : held.own_tape).values,
                                 held.stretches, steps_of(held.stretches), options);
  Task<T> task{training, held.stretches.empty() ? nullptr : &watched, {}};
  Array<double> linear;
  if (!previous) {
    linear = fit_linear(shape, tape.values, training.samples());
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
  return state;
}

template NarxState<float> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                     const std::vector<Recording>&, const NarxState<float>*,
                                     Scaling&, Report&);
template NarxState<double> train_narx(const NarxOptions&, const std::vector<Recording>&,
                                      const std::vector<Recording>&, const NarxState<double>*,
                                      Scaling&, Report&);

}  // namespace ncfast
