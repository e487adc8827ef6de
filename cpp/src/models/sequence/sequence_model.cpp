#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/determination.hpp"
#include "models/common/answers.hpp"
#include "models/sequence/training.hpp"
#include "models/sequence/unfolding.hpp"
#include "nn/plain_inputs.hpp"

namespace ncfast {
namespace {

// The rows of `y` that take part, after a check of its shape.
Samples target_samples(const Sequences& x, const Table& y, const Table& sample_weight,
                       TargetsPer targets) {
  return with_targets(x, y, sample_weight, targets, "y").target_samples(targets);
}

// Checks the targets' shape, and turns labels into codes.
SequenceData checked_data(const Sequences& x, const Table& y, const Table& sample_weight,
                          TargetsPer targets, Index n_outputs, const Labels& classes,
                          const char* name) {
  SequenceData data = with_targets(x, y, sample_weight, targets, name);
  if (classes.size() > 0)
    data.y = encode_labels(y, data.target_samples(targets), classes, name);
  else
    require(y.cols == n_outputs, name, " has ", y.cols, " columns, but the model has ", n_outputs,
            " targets");
  return data;
}

// Calls `body` on groups that hold all the spans, on the model's threads.
template <class T>
void for_all_groups(const Model& model, const SequenceState<T>& state, const SequenceData& data,
                    std::vector<Span> spans, FunctionRef<void(const Unfolding<T>&, Group)> body) {
  const Scaling& input = model.input_scaling();
  state.check_states(data.x.initial_states(), input);
  sort_longest_first(spans);
  const double work = double(data.x.steps().rows) * state.stack.work_per_step();
  naming_steps(data, data.x.steps(), "X", Missing::refuse, [&] {
    on_threads_of(model, work, [&] {
      for_groups_in_parallel(
          {spans.data(), length(spans)}, state.stack.widest_group(), work, [&](Group group, Range) {
            body(Unfolding<T>(state, state.parameters.data(), input, data), group);
          });
    });
  });
}

template <class T>
Array<T> result_array(Index rows, Index cols) {
  require_memory(double(rows) * double(cols) * sizeof(T), "the result",
                 "ask for fewer steps at once");
  return Array<T>(rows, cols);
}

}  // namespace

template <class T>
const SequenceState<T>& SequenceModel<T>::state() const {
  require_fitted();
  return *state_;
}

template <class T>
const SequenceStructure& SequenceModel<T>::structure() const {
  return state().stack.structure();
}

template <class T>
const SolverChoices& SequenceModel<T>::choices() const {
  return state().parameters.choices;
}

template <class T>
TargetsPer SequenceModel<T>::targets_per(const Sequences& x, const Table& y, bool resuming) {
  require_cells(x.steps(), "X");
  if (const auto& given = static_cast<const SequenceOptions&>(common_options()).targets)
    return *given;
  if (resuming) return structure().targets;
  require(y.rows == x.size() || y.rows == x.steps().rows, "y has ", y.rows,
          " targets, but needs one for each of ", x.size(), " sequences or of ", x.steps().rows,
          " steps");
  return y.rows == x.size() ? TargetsPer::sequence : TargetsPer::step;
}

template <class T>
const Report& SequenceModel<T>::train(const Sequences& x, const Table& y,
                                      const Table& sample_weight,
                                      const SequenceValidation& validation, const Labels& classes,
                                      bool partial) {
  const Start start = partial ? Start::partial : warm_starts() ? Start::warm : Start::fresh;
  const bool resuming = fitted() && start != Start::fresh;
  const TargetsPer targets = targets_per(x, y, resuming);
  if (resuming) require_features(x.steps().cols);
  const double steps = double(x.steps().rows);
  const double work = partial && resuming ? 3 * steps * state_->stack.work_per_step() : 1e6 * steps;
  run_fit(work, [&] {
    require_plain_inputs(common_options(), kind());
    const Index n_outputs = resuming ? structure().n_outputs : y.cols;
    const SequenceData data = checked_data(x, y, sample_weight, targets, n_outputs, classes, "y");
    std::optional<SequenceData> held_out;
    if (validation.x.size() > 0 || validation.y.given()) {
      require(validation.x.steps().cols == x.steps().cols, "X_val has ", validation.x.steps().cols,
              " features, but X has ", x.steps().cols);
      held_out.emplace(checked_data(validation.x, validation.y, validation.sample_weight, targets,
                                    n_outputs, classes, "y_val"));
    }
    if (!resuming) report_ = {};
    const SequenceFit fit{static_cast<const SequenceOptions&>(common_options()),
                          layers(),
                          targets,
                          data,
                          held_out ? &*held_out : nullptr,
                          classes,
                          start};
    state_ = std::make_shared<const SequenceState<T>>(
        train_sequences(fit, resuming ? state_.get() : nullptr, input_, report_));
    classes_ = classes;
  });
  return report_;
}

template <class T>
Array<T> SequenceModel<T>::answer(const Sequences& x) const {
  require_features(x.steps().cols);
  const Stack<T>& stack = state_->stack;
  const SequenceData data{x, {}, Samples(x.size())};
  Array<T> out =
      result_array<T>(stack.per_step() ? x.steps().rows : x.size(), structure().n_outputs);
  for_all_groups<T>(
      *this, *state_, data, cut_long_spans(whole_spans(x, data.samples), structure()),
      [&](const Unfolding<T>& unfolding, Group group) { unfolding.predict(group, out.view()); });
  return out;
}

template <class T>
Array<T> SequenceModel<T>::hidden_states(const Sequences& x, std::optional<Index> layer) const {
  require_features(x.steps().cols);
  const Stack<T>& stack = state_->stack;
  const Index count = stack.hidden_layers();
  require(!layer || (*layer >= -count && *layer < count), "layer must be from ", -count, " to ",
          count - 1, "; got ", layer.value_or(0));
  const Range wanted =
      layer ? Range{(*layer + count) % count, 1} : Range{count - stack.chains(), stack.chains()};
  Index units = 0;
  for (Index l = wanted.first; l < wanted.end(); ++l) units += stack.hidden(l).units;
  Array<T> out = result_array<T>(x.steps().rows, units);
  const auto write = [&](const Window& window, const LayerTrace<T>* traces) {
    for (Index row = 0; row < window.size(); ++row) {
      T* next = &out(window.table_rows[row], 0);
      for (Index l = wanted.first; l < wanted.end(); ++l)
        next = std::copy_n(stack.hidden_outputs(traces, l).row(row), stack.hidden(l).units, next);
    }
  };
  const SequenceData data{x, {}, Samples(x.size())};
  for_all_groups<T>(*this, *state_, data, whole_spans(x, data.samples),
                    [&](const Unfolding<T>& unfolding, Group group) {
                      unfolding.follow(group, Traces::kept, write);
                    });
  return out;
}

template <class T>
Stream<T> SequenceModel<T>::stream() const {
  require_fitted();
  return {state_, input_};
}

template <class T>
Array<T> SequenceModel<T>::gradient_norms(const Sequences& x, const Table& y) const {
  require_features(x.steps().cols);
  const Stack<T>& stack = state_->stack;
  const T* const parameters = state_->parameters.data();
  const SequenceData data =
      checked_data(x, y, {}, structure().targets, structure().n_outputs, classes_, "y");
  std::vector<Span> spans = whole_spans(x, data.samples);
  for (Span& span : spans) span.skipped = span.steps - 1;
  Array<T> norms = result_array<T>(x.steps().rows, stack.hidden_layers());
  for_all_groups<T>(
      *this, *state_, data, std::move(spans), [&](const Unfolding<T>& unfolding, Group group) {
        Workspace& scratch = thread_scratch();
        const View<T> unused_gradient = scratch.matrix<T>(1, stack.layout().size());
        clear(unused_gradient);
        unfolding.learn(group, unfolding.start(group),
                        {parameters, stack.transpose(parameters, scratch), unused_gradient.data},
                        norms.view());
      });
  return norms;
}

template <class T>
Array<T> SequenceModel<T>::feed_back(const Table& prefix, Index steps) const {
  const Index size = structure().n_outputs;
  require(size == n_features(), "generate feeds outputs back as inputs, but this model has ", size,
          state_->classifies() ? " classes for " : " targets for ", n_features(), " features");
  require_cells(prefix, "prefix");
  require(prefix.cols == size, "prefix has ", prefix.cols, " features, but the model has ", size);
  require(steps >= 0, "steps must not be negative; got ", steps);
  Array<T> answers = result_array<T>(steps, size);
  Stream<T> running = stream();
  std::vector<double> next(size);
  with_threads(1, 0, [&] {
    measure(prefix, Samples(prefix.rows), Missing::refuse, "prefix");
    for (Index t = 1 - prefix.rows; t < steps; ++t) {
      check_interrupt();
      for (Index j = 0; j < size && t <= 0; ++j) next[j] = prefix.at(prefix.rows - 1 + t, j);
      const Array<T>& answer = running.step(next);
      if (t < 0) continue;
      const Index best = best_class(answer.data(), size);
      for (Index j = 0; j < size; ++j) {
        answers(t, j) = answer[j];
        next[j] = state_->classifies() ? j == best : answer[j];
        require(state_->classifies() || std::abs(input_.apply(next[j], j)) < 1e12,
                "the generated sequence grows without bound by step ", t);
      }
    }
  });
  return answers;
}

template <class T>
auto SequenceModel<T>::weights() const -> Weights {
  return state().raw_weights(input_);
}

template <class T>
void SequenceModel<T>::set_weights(const Weights& weights) {
  SequenceState<T> changed = state();
  changed.set_raw_weights(weights, input_);
  state_ = std::make_shared<const SequenceState<T>>(std::move(changed));
}

template <class T>
void SequenceModel<T>::write_state(Record& record) const {
  state_->write(record);
}

template <class T>
void SequenceModel<T>::read_state(const Record& record) {
  state_ = std::make_shared<const SequenceState<T>>(
      SequenceState<T>::read(record, n_features(), layers().recurrent));
  require(state_->classifies() ? classes_.size() == structure().n_outputs : classes_.size() == 0,
          "'n_outputs' must match the classes of a classifier, or the targets of a regressor");
}

template <class T>
const Report& SequenceRegressor<T>::fit(const Sequences& x, const Table& y,
                                        const Table& sample_weight,
                                        const SequenceValidation& validation) {
  return this->train(x, y, sample_weight, validation, {}, false);
}

template <class T>
const Report& SequenceRegressor<T>::partial_fit(const Sequences& x, const Table& y,
                                                const Table& sample_weight) {
  return this->train(x, y, sample_weight, {}, {}, true);
}

template <class T>
double SequenceRegressor<T>::score(const Sequences& x, const Table& y,
                                   const Table& sample_weight) const {
  const SequenceStructure& shape = this->structure();
  const SequenceData data =
      checked_data(x, y, sample_weight, shape.targets, shape.n_outputs, {}, "y");
  return determination(y, this->answer(x), data.target_samples(shape.targets));
}

template <class T>
const Report& SequenceClassifier<T>::fit(const Sequences& x, const Table& y,
                                         const Table& sample_weight,
                                         const SequenceValidation& validation) {
  const Labels labels =
      this->warm_starts()
          ? classes()
          : find_classes(y, target_samples(x, y, sample_weight, this->targets_per(x, y, false)));
  require_two_classes(labels);
  return this->train(x, y, sample_weight, validation, labels, false);
}

template <class T>
const Report& SequenceClassifier<T>::partial_fit(const Sequences& x, const Table& y,
                                                 const std::vector<int>& listed,
                                                 const Table& sample_weight) {
  const Labels labels = stream_classes(classes(), listed);
  require_two_classes(labels);
  return this->train(x, y, sample_weight, {}, labels, true);
}

template <class T>
double SequenceClassifier<T>::score(const Sequences& x, const Table& y,
                                    const Table& sample_weight) const {
  const Samples samples = target_samples(x, y, sample_weight, this->structure().targets);
  return accuracy(y, predict_labels(x), samples);
}

template <class T>
Array<int> SequenceClassifier<T>::labels_of(const Array<T>& probabilities) const {
  Array<int> labels(probabilities.rows());
  for (Index i = 0; i < labels.size(); ++i)
    labels[i] = classes().values[best_class(probabilities.view().row(i), probabilities.cols())];
  return labels;
}

template <class T>
void SequenceClassifier<T>::name_classes(std::vector<std::string> names, std::string dtype) {
  set_names(this->classes_, std::move(names), std::move(dtype));
}

template <class T>
void SequenceClassifier<T>::write_state(Record& record) const {
  classes().write(record);
  SequenceModel<T>::write_state(record);
}

template <class T>
void SequenceClassifier<T>::read_state(const Record& record) {
  this->classes_ = Labels::read(record);
  require(!classes().multilabel, this->kind(), " cannot be multi-label");
  SequenceModel<T>::read_state(record);
}

template class SequenceModel<float>;
template class SequenceModel<double>;
template class SequenceRegressor<float>;
template class SequenceRegressor<double>;
template class SequenceClassifier<float>;
template class SequenceClassifier<double>;

}  // namespace ncfast
