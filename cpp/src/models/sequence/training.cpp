#include "models/sequence/training.hpp"

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "models/sequence/objective.hpp"
#include "models/sequence/plan.hpp"
#include "models/sequence/two_stage.hpp"

namespace ncfast {
namespace {

struct Measured {
  Moments inputs, targets;
};

// Also checks every cell.
Measured measure_data(const SequenceFit& fit, const SequenceData& data, const char* x_name,
                      const char* y_name) {
  Measured measured;
  naming_steps(data, data.x.steps(), x_name, Missing::refuse, [&] {
    measured.inputs = measure(data.x.steps(), data.step_samples(), Missing::refuse, x_name);
  });
  if (fit.classes.size() > 0) return measured;
  const bool per_step = fit.targets == TargetsPer::step;
  const Missing missing = per_step ? Missing::allow : Missing::refuse;
  naming_steps(data, data.y, y_name, missing, [&] {
    measured.targets =
        measure(data.y, per_step ? data.step_samples() : data.samples, missing, y_name);
  });
  return measured;
}

// Sets the scalings of a new state, or moves them with a stream.
template <class T>
void follow_data(const SequenceFit& fit, bool resuming, SequenceState<T>& state, Scaling& input) {
  const Measured measured = measure_data(fit, fit.data, "X", "y");
  if (fit.validation) measure_data(fit, *fit.validation, "X_val", "y_val");
  for (Index k = 0; k < length(measured.targets.weight) && !resuming; ++k)
    require(measured.targets.weight[k] > 0, "column ", k, " of y is NaN at every step");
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
    if (resuming) state.rescale_inputs(state.seen_inputs.carried(input, to), to);
    input = to;
  }
  if (!state.classifies() && moves(state.seen_targets, state.targets, measured.targets)) {
    const Scaling to = state.seen_targets.adopted().standardizing_targets();
    if (resuming) state.rescale_targets(to);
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
  const bool per_step = fit.targets == TargetsPer::step;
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

// The steps of a fit, once the data is checked and the scalings are set.
template <class T>
struct SequenceTrainer {
  const SequenceFit& fit;
  const Scaling& input;
  SequenceSummary summary;

  // `scaled` has its scalings, and no network yet.
  SequenceState<T> build(SequenceState<T> scaled, bool ridge) const {
    scaled.stack =
        Stack<T>(plan_structure(fit.layers, fit.options.pooling, summary, ridge), input.size());
    scaled.parameters = Parameters<T>(scaled.stack.layout(), fit.options.random_state);
    return scaled;
  }

  void check_states(const SequenceState<T>& state) const {
    state.check_states(fit.data.x.initial_states(), input);
    if (fit.validation) state.check_states(fit.validation->x.initial_states(), input);
  }

  double solve(SequenceState<T>& state, const std::vector<Span>& spans, bool fresh,
               Report& report) const {
    check_states(state);
    if (fresh) draw_fixed_layers(fit.data, spans, input, plan_reservoir(summary), state);
    return solve_read_out(fit.data, spans, input, fit.options, state, report);
  }

  void descend(SequenceState<T>& state, SpanSplit split, bool fresh, Report& report) const {
    check_states(state);
    const SequenceStructure& structure = state.stack.structure();
    const SequenceObjective<T> training(state, input, fit.data,
                                        cut_long_spans(std::move(split.training), structure),
                                        fit.layers.truncation, fit.options.input_noise);
    std::optional<SequenceObjective<T>> validation;
    if (!split.validation.empty())
      validation.emplace(state, input, fit.validation ? *fit.validation : fit.data,
                         cut_long_spans(std::move(split.validation), structure));

    Task<T> task{training, validation ? &*validation : nullptr, {}};
    if (fresh)
      task.initialise = [&](Parameters<T>& p) { state.stack.initialise(p.data(), p.random); };
    const SpanSummary spans{training.samples().size(),
                            training.steps_for(training.samples().rows()),
                            training.work_per_sample()};
    minimise(task, fit.options,
             plan_sequence_fit(fit.options, structure, fit.layers.truncation, fit.start, spans),
             fit.start, state.parameters, report);
  }

  // Trains both networks on most of the sequences, and judges them on the rest. A callback that
  // stops the trial leaves the ridge fit standing.
  bool descent_wins(SequenceState<T> fixed, SequenceState<T> stacked) const {
    const SequenceData& data = fit.data;
    const Dataset sequences{{}, data.y, data.samples, fit.classes, {}};
    if (data.samples.size() < 2 * fit.classes.size()) return false;
    const Split split = split_samples(sequences, trial_share, stacked.parameters.split_seed);
    const std::vector<Span> training = whole_spans(data.x, split.training);
    Report descended, solved;
    descend(stacked, {training, {}}, true, descended);
    if (descended.halted()) return false;
    solve(fixed, training, true, solved);
    const auto loss = [&](const SequenceState<T>& state) {
      return SequenceObjective<T>(state, input, data, whole_spans(data.x, split.validation))
          .mean_loss(state.parameters.data());
    };
    return loss(stacked) < winning_loss * loss(fixed);
  }
};

SequenceSummary summarise_sequences(const SequenceFit& fit, const std::vector<Span>& spans) {
  const bool classifies = fit.classes.size() > 0;
  double steps = 0;
  for (const Span& span : spans) steps += double(span.steps);
  return {fit.targets,
          classifies,
          fit.data.x.steps().cols,
          classifies ? fit.classes.size() : fit.data.y.cols,
          length(spans),
          steps};
}

}  // namespace

template <class T>
SequenceState<T> train_sequences(const SequenceFit& fit, const SequenceState<T>* previous,
                                 Scaling& input, Report& report) {
  require(!previous || (fit.targets == previous->stack.structure().targets &&
                        agrees(fit.layers, fit.options.pooling, previous->stack.structure())),
          "a fit that goes on from an earlier one needs the same layers and kind of targets");
  SequenceState<T> state = previous ? *previous : SequenceState<T>();
  follow_data(fit, previous != nullptr, state, input);
  const std::vector<Span> spans = whole_spans(fit.data.x, fit.data.samples);
  const SequenceTrainer<T> trainer{fit, input, summarise_sequences(fit, spans)};
  // An initial state has the shape of one network, so it leaves no choice of another.
  const bool chooses = !fit.options.solver;
  if (starts_with_ridge(fit.options, fit.layers, fit.start, fit.validation != nullptr,
                        trainer.summary) &&
      !(chooses && fit.data.x.initial_states().given())) {
    SequenceState<T> fixed = previous ? state : trainer.build(state, true);
    const double unexplained = trainer.solve(fixed, spans, !previous, report);
    if (!chooses || !worth_a_trial(trainer.summary, unexplained) ||
        !trainer.descent_wins(trainer.build(state, true), trainer.build(state, false)))
      return fixed;
    report = {};
  }
  if (!previous) state = trainer.build(std::move(state), false);
  trainer.descend(state, split_spans(fit, state.parameters.split_seed), !previous, report);
  return state;
}

template SequenceState<float> train_sequences(const SequenceFit&, const SequenceState<float>*,
                                              Scaling&, Report&);
template SequenceState<double> train_sequences(const SequenceFit&, const SequenceState<double>*,
                                               Scaling&, Report&);

}  // namespace ncfast
