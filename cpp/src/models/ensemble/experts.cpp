// What the public mixtures of experts share, over ExpertsState, and the classifier.
#include <cmath>
#include <limits>

#include "data/classes.hpp"
#include "data/folding.hpp"
#include "models/common/answers.hpp"
#include "models/common/readable_inputs.hpp"
#include "models/ensemble/experts_state.hpp"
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

}  // namespace

void ExpertsOptions::describe(Fields& fields) {
  GradientOptions::describe(fields);
  fields.plain("n_experts", n_experts, at_least(1).at_most(most_experts));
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
void Experts<Base>::train_experts(const ExpertsOptions& options, double noise_prior,
                                  const Dataset& data) {
  const ExpertsState<T>* previous = this->fitted() ? state_.get() : nullptr;
  state_ = std::make_shared<const ExpertsState<T>>(
      fit_experts<T>(options, noise_prior, data, previous, this->report_));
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
  this->train_experts(this->options, 0, data);
}

template class Experts<Classifier<float>>;
template class Experts<Classifier<double>>;
template class Experts<Regressor<float>>;
template class Experts<Regressor<double>>;
template class MixtureOfExpertsClassifier<float>;
template class MixtureOfExpertsClassifier<double>;
}  // namespace ncfast
