// What the public mixtures of experts share, over ExpertsState, and the classifier.
#include <cmath>
#include <limits>

#include "data/balance.hpp"
#include "data/classes.hpp"
#include "data/folding.hpp"
#include "io/word_or_array.hpp"
#include "models/common/answers.hpp"
#include "models/common/readable_inputs.hpp"
#include "models/experts/block.hpp"
#include "models/experts/objective.hpp"
#include "models/experts/plan.hpp"
#include "models/experts/search.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// Writes a linear network to `out` (outputs, features + 1), in the user's units.
template <class T>
void write_raw(const ExpertsState<T>& state, Index n, const Scaling& input, const Scaling& targets,
               View<double> out) {
  Array<double> layer(with_biases(state.parameters[state.networks[n].layer(0).weights]));
  change_inputs(layer.view(), input, Scaling(input.size()));
  change_targets(layer.view(), targets, Scaling(targets.size()));
  for (Index j = 0; j < out.rows; ++j)
    for (Index i = 0; i < out.cols; ++i) out(j, i) = layer(i, j);
}

// A softmax has one unit too many, whose weights are not free.
template <class T>
double experts_bic(const ExpertsState<T>& state, const Scaling& input, const Dataset& data) {
  const ExpertsShape& shape = state.shape;
  const auto spare = [](const std::vector<Index>& sizes) { return sizes[sizes.size() - 2] + 1; };
  const auto count = double(state.parameters.layout.count() - spare(shape.gate_sizes) -
                            (shape.classifies ? shape.n_experts * spare(shape.expert_sizes) : 0));
  double loss = ExpertsObjective<T>(state, input, data, 0).mean_loss(state.parameters.data());
  for (const double scale : state.targets.scale()) loss += std::log(scale);
  const double rows = data.samples.count();
  return 2 * rows * loss + count * std::log(rows);
}

}  // namespace

void ExpertsOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  describe_count_or_candidates(fields, "n_experts", n_experts, candidate_experts,
                               at_least(1).at_most(most_experts));
  fields.plain("expert_hidden_sizes", expert_hidden_sizes, size_bounds);
  fields.plain("gate_hidden_sizes", gate_hidden_sizes, size_bounds);
  fields.plain("activation", activation, hidden_activation_names);
  fields.plain("em", em);
}

template <class Base>
const ExpertsState<typename Base::Scalar>& Experts<Base>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class Base>
Index Experts<Base>::n_experts() const {
  return state().shape.n_experts;
}

template <class Base>
bool Experts<Base>::trained_by_em() const {
  return state().by_em;
}

template <class Base>
const SolverChoices& Experts<Base>::choices() const {
  return state().parameters.choices;
}

template <class Base>
InputPolicy Experts<Base>::input_policy() const {
  return readable_inputs(this->common_options(), this->common_options().standardize);
}

template <class Base>
double Experts<Base>::work_per_row() const {
  return state().work_per_row();
}

template <class Base>
Array<typename Base::Scalar> Experts<Base>::gate(const Table& raw) const {
  const Table x = this->encoded(raw);
  Array<T> out = make_result<T>(x.rows, n_experts());
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    copy(state().respond(x, block, this->input_, scratch)[n_experts()].output(),
         out.view().slice(block));
  });
  return out;
}

template <class Base>
Array<typename Base::Scalar> Experts<Base>::expert_predictions(const Table& raw) const {
  const Table x = this->encoded(raw);
  const Index outputs = state().shape.n_outputs();
  Array<T> out = make_result<T>(x.rows, n_experts() * outputs);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const Trace<T>* traces = state().respond(x, block, this->input_, scratch);
    for (Index k = 0; k < n_experts(); ++k)
      state().targets.undo(traces[k].output(),
                           out.view().slice(block).columns({k * outputs, outputs}));
  });
  return out;
}

template <class Base>
Array<double> Experts<Base>::expert_weights() const {
  if (!state().linear(0)) return {};
  const Index outputs = state().shape.n_outputs();
  Array<double> out(n_experts() * outputs, this->n_inputs() + 1);
  for (Index k = 0; k < n_experts(); ++k)
    write_raw(state(), k, this->input_, state().targets, out.view().slice({k * outputs, outputs}));
  return out;
}

template <class Base>
Array<double> Experts<Base>::gate_weights() const {
  if (!state().linear(n_experts())) return {};
  Array<double> out(n_experts(), this->n_inputs() + 1);
  write_raw(state(), n_experts(), this->input_, Scaling(n_experts()), out.view());
  return out;
}

template <class Base>
Index Experts<Base>::output_size(Output output) const {
  const Index outputs = state().shape.n_outputs();
  if (!state().shape.classifies) return output == Output::values ? outputs : 0;
  if (output == Output::scores) return score_columns(outputs);
  return output == Output::probabilities ? outputs : 0;
}

template <class Base>
void Experts<Base>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                             Workspace& scratch) const {
  const ExpertsState<T>& experts = state();
  const Trace<T>* traces = experts.respond(x, rows, this->input_, scratch);
  const View<T> gate = traces[experts.gate()].output();
  const View<T> mixed = scratch.matrix<T>(rows.count, experts.shape.n_outputs());
  clear(mixed);
  for (Index k = 0; k < gate.cols; ++k) {
    const View<T> said = traces[k].output();
    for (Index i = 0; i < mixed.rows; ++i)
      for (Index j = 0; j < mixed.cols; ++j) mixed(i, j) += gate(i, k) * said(i, j);
  }
  if (output != Output::scores) return experts.targets.undo(mixed, out);
  const auto log = [](T p) { return std::log(std::max(p, std::numeric_limits<T>::min())); };
  for (Index i = 0; i < out.rows; ++i)
    for (Index j = 0; j < out.cols; ++j)
      out(i, j) = out.cols == 1 ? log(mixed(i, 1)) - log(mixed(i, 0)) : log(mixed(i, j));
}

template <class Base>
Dataset Experts<Base>::labelled(const Table& x, const Table& y, const Table& sample_weight) const {
  require_targets(y, x.rows, "y");
  Dataset data{this->encoded(x), y, Samples(x.rows, sample_weight), {}, {}};
  if constexpr (std::is_same_v<Base, Classifier<T>>) {
    data.classes = this->classes_;
    data.y = encode_labels(y, data.samples, data.classes);
  } else {
    require(y.cols == this->n_outputs_, "y has ", y.cols, " columns, but needs ", this->n_outputs_);
  }
  return data;
}

template <class Base>
Array<typename Base::Scalar> Experts<Base>::responsibilities(const Table& x, const Table& y) const {
  const Dataset data = labelled(x, y, {});
  Array<T> out = make_result<T>(x.rows, n_experts());
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const ExpertsBlock<T> inferred(state(), state().parameters.data(), data, block, this->input_,
                                   Purpose::training, scratch);
    for (Index k = 0; k < n_experts(); ++k)
      for (Index i = 0; i < block.count; ++i)
        out(block.first + i, k) = inferred.inference.shares(k, i);
  });
  return out;
}

template <class Base>
double Experts<Base>::bic(const Table& x, const Table& y, const Table& sample_weight) const {
  const Dataset data = labelled(x, y, sample_weight);
  double criterion = 0;
  on_threads_of(*this, double(x.rows) * work_per_row(),
                [&] { criterion = experts_bic(state(), this->input_, data); });
  return criterion;
}

template <class Base>
Record Experts<Base>::settled_options() const {
  Record settled = Base::settled_options();
  settled.set_integer("n_experts", n_experts());
  settled.set_flag("em", trained_by_em());
  settled.set_text("solver", name_of(choices().solver, solver_names));
  if (!settled.has("alpha")) settled.set_number("alpha", choices().alpha);
  return settled;
}

template <class Base>
bool Experts<Base>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  const auto& options = static_cast<const ExpertsOptions&>(this->common_options());
  plan.most_rows = 5000;
  plan.wanted_held_out = 300;
  return !data.samples.remote() && !(options.alpha && (options.solver || options.em));
}

template <class Base>
Settlement<typename Base::Scalar> Experts<Base>::search(Trials<T>& trials) const {
  const auto& options = static_cast<const ExpertsOptions&>(this->common_options());
  const bool chooses_noise = std::is_same_v<Base, Regressor<T>> &&
                             !static_cast<const ExpertsRegressorOptions&>(options).noise_prior;
  return search_experts(options, chooses_noise, trials);
}

// Training runs in the weights' own unit, so that their size changes no rule and no rounding.
template <class Base>
void Experts<Base>::train_experts(const ExpertsOptions& asked, Auto<double> noise_prior,
                                  const Dataset& given) {
  const ExpertsState<T>* previous = this->fitted() ? state_.get() : nullptr;
  ExpertsOptions options = asked;
  Dataset data = given;
  const double unit = weight_unit(data.samples);
  if (unit != 1) data.samples = data.samples.in_units_of(unit);
  if (previous && !options.alpha) options.alpha = previous->parameters.choices.alpha;
  if (options.alpha) *options.alpha /= unit;
  double prior = noise_prior.value_or(usual_noise_prior);
  // An earlier fit's trials may have found its experts quieter than the usual prior.
  for (Index i = 0; previous && !noise_prior && i < previous->log_noise.rows; ++i)
    if (const double noise = std::exp(previous->parameters[previous->log_noise](i, 0));
        noise < usual_noise_prior / std::sqrt(data.samples.count()))
      prior = std::min(prior, noise);

  std::vector<Index> counts = options.candidate_experts;
  if (counts.empty() || previous)
    counts = {counts.empty() ? options.n_experts : previous->shape.n_experts};
  const Report history = this->report_;
  double lowest = HUGE_VAL;
  for (const Index count : counts) {
    options.n_experts = count;
    Report report = history;
    ExpertsState<T> state = fit_experts<T>(options, prior, data, previous, report);
    const double criterion = counts.size() > 1 ? experts_bic(state, data.scaling(), data) : 0;
    const bool halted = report.halted();
    if (criterion < lowest || count == counts.front()) {
      lowest = criterion;
      state.parameters.choices.alpha *= unit;
      state_ = std::make_shared<const ExpertsState<T>>(std::move(state));
      this->report_ = std::move(report);
    }
    if (halted) break;
  }
}

template <class Base>
void Experts<Base>::write_state(Record& record) const {
  Base::write_state(record);
  state_->write(record);
}

template <class Base>
void Experts<Base>::read_state(const Record& record) {
  Base::read_state(record);
  constexpr bool classifies = std::is_same_v<Base, Classifier<T>>;
  Index outputs = 0;
  if constexpr (classifies)
    outputs = this->classes_.size();
  else
    outputs = this->n_outputs_;
  state_ = std::make_shared<const ExpertsState<T>>(
      ExpertsState<T>::read(record, this->n_inputs(), outputs, classifies));
}

template <class T>
void MixtureOfExpertsClassifier<T>::train(const Dataset& data, Start) {
  this->train_experts(this->options, 0.0, data);
}

template class Experts<Classifier<float>>;
template class Experts<Classifier<double>>;
template class Experts<Regressor<float>>;
template class Experts<Regressor<double>>;
template class MixtureOfExpertsClassifier<float>;
template class MixtureOfExpertsClassifier<double>;
}  // namespace ncfast
