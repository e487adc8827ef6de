#include "models/sequence/training.hpp"

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "models/sequence/objective.hpp"
#include "models/sequence/plan.hpp"

namespace ncfast {
namespace {

bool same_network(const SequenceStructure& a, const SequenceStructure& b) {
  return std::tie(a.cell, a.hidden_sizes, a.delays, a.activation, a.pooling, a.targets) ==
         std::tie(b.cell, b.hidden_sizes, b.delays, b.activation, b.pooling, b.targets);
}

struct Measured {
  Moments inputs, targets;
};

// Also checks every cell.
Measured measure_data(const SequenceFit& fit, const SequenceData& data, const char* x_name,
                      const char* y_name) {
  Measured measured;
  naming_steps(data, data.x.steps(), x_name, [&] {
    measured.inputs = measure(data.x.steps(), data.step_samples(), Missing::refuse, x_name);
  });
  if (fit.classes.size() == 0)
    naming_steps(data, data.y, y_name, [&] {
      measured.targets =
          measure(data.y, data.target_samples(fit.plan.structure.targets), Missing::refuse, y_name);
    });
  return measured;
}

// Sets the scalings of a new state, or moves them with a stream.
template <class T>
void follow_data(const SequenceFit& fit, bool resuming, SequenceState<T>& state, Scaling& input) {
  const Measured measured = measure_data(fit, fit.data, "X", "y");
  if (fit.validation) measure_data(fit, *fit.validation, "X_val", "y_val");
  if (!resuming) {
    input = Scaling(fit.data.x.steps().cols);
    state.targets = Scaling(length(measured.targets.mean));
  }
  if (!fit.options.standardize) return;
  const auto moves = [&](RunningMoments& seen, const Scaling& now, const Moments& rows) {
    if (resuming && seen.empty()) seen = RunningMoments(now);
    return seen.add(rows, fit.start);
  };
  if (moves(state.seen_inputs, input, measured.inputs)) {
    const Scaling to = state.seen_inputs.adopted().standardizing();
    if (resuming) change_inputs(state.first_layer(), state.seen_inputs.carried(input, to), to);
    input = to;
  }
  if (!state.classifies() && moves(state.seen_targets, state.targets, measured.targets)) {
    const Scaling to = state.seen_targets.adopted().standardizing_targets();
    if (resuming) change_targets(state.read_out(), state.targets, to);
    state.targets = to;
  }
}

struct SpanSplit {
  std::vector<Span> training, validation;
};

// Whole sequences are held out. A lone sequence gives up its end, which is reached through its
// start.
SpanSplit split_spans(const SequenceFit& fit, std::uint64_t seed) {
  const SequenceData& data = fit.data;
  if (fit.validation)
    return {whole_spans(data.x, data.samples),
            whole_spans(fit.validation->x, fit.validation->samples)};
  const bool per_step = fit.plan.structure.targets == TargetsPer::step;
  if (per_step && data.samples.size() == 1 && fit.options.early_stopping.value_or(false)) {
    Span whole = whole_spans(data.x, data.samples).front();
    whole.skipped = Index((1 - fit.options.validation_fraction) * double(whole.steps));
    require(whole.skipped > 0 && whole.skipped < whole.steps,
            "early_stopping cannot split a sequence of ", whole.steps, " steps");
    return {{{whole.sequence, whole.first, whole.skipped, 0, whole.weight}}, {whole}};
  }
  const Dataset sequences{{}, data.y, data.samples, per_step ? Labels{} : fit.classes, {}};
  const RowUse use{false, fit.options.early_stopping, fit.options.validation_fraction};
  const FitRows rows = divide_rows<double>(sequences, use, fit.start, seed);
  return {whole_spans(data.x, rows.training.samples), whole_spans(data.x, rows.validation.samples)};
}

}  // namespace

template <class T>
SequenceState<T> train_sequences(const SequenceFit& fit, const SequenceState<T>* previous,
                                 Scaling& input, Report& report) {
  const SequenceStructure& structure = fit.plan.structure;
  require(!previous || same_network(structure, previous->stack.structure()),
          "a fit that goes on from an earlier one needs the same layers and kind of targets");
  SequenceState<T> state = previous ? *previous : SequenceState<T>();
  if (!previous) {
    state.stack = Stack<T>(structure, fit.data.x.steps().cols);
    state.parameters = Parameters<T>(state.stack.layout(), fit.options.random_state);
  }
  follow_data(fit, previous != nullptr, state, input);

  SpanSplit split = split_spans(fit, state.parameters.split_seed);
  const SequenceObjective<T> training(state, input, fit.data,
                                      cut_long_spans(std::move(split.training), structure),
                                      fit.plan.truncation, fit.options.input_noise);
  std::optional<SequenceObjective<T>> validation;
  if (!split.validation.empty())
    validation.emplace(state, input, fit.validation ? *fit.validation : fit.data,
                       cut_long_spans(std::move(split.validation), structure));

  Task<T> task{training, validation ? &*validation : nullptr, {}};
  if (!previous)
    task.initialise = [&](Parameters<T>& p) { state.stack.initialise(p.data(), p.random); };
  const SpanSummary spans{training.samples().size(), training.steps_for(training.samples().rows()),
                          training.work_per_sample()};
  minimise(task, fit.options, plan_sequence_fit(fit.options, fit.plan, fit.start, spans), fit.start,
           state.parameters, report);
  return state;
}

template SequenceState<float> train_sequences(const SequenceFit&, const SequenceState<float>*,
                                              Scaling&, Report&);
template SequenceState<double> train_sequences(const SequenceFit&, const SequenceState<double>*,
                                               Scaling&, Report&);

}  // namespace ncfast
