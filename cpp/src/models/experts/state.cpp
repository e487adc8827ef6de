#include "models/experts/state.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/rows.hpp"
#include "io/sizes.hpp"
#include "kernels/units.hpp"
#include "train/names.hpp"

namespace ncfast {

template <class T>
Layout<T> ExpertsState<T>::build() {
  Layout<T> layout;
  networks.clear();
  for (Index n = 0; n <= gate(); ++n) {
    const std::vector<Index>& sizes = n == gate() ? shape.gate_sizes : shape.expert_sizes;
    networks.emplace_back(layout, n == gate() ? "gate_" : join("expert_", n, "_"), sizes,
                          std::vector<Activation>(sizes.size() - 2, shape.activation));
  }
  if (!shape.classifies) log_noise = layout.add("log_noise", gate(), shape.n_outputs(), false);
  return layout;
}

template <class T>
double ExpertsState<T>::work_per_row() const {
  return double(gate()) * networks.front().work_per_row() + networks.back().work_per_row();
}

template <class T>
Trace<T>* ExpertsState<T>::respond(const Table& x, Selection rows, const Scaling& input,
                                   Workspace& scratch) const {
  const View<T> inputs = gather<T>(x, rows, input, scratch);
  auto* traces = scratch.take<Trace<T>>(gate() + 1);
  for (Index n = 0; n <= gate(); ++n) {
    traces[n] = networks[n].trace(inputs, Purpose::prediction, scratch);
    networks[n].forward(parameters.data(), traces[n]);
    if (shape.classifies || n == gate())
      kernels<UnitKernels<T>>().activate(Activation::softmax, traces[n].output());
  }
  return traces;
}

template <class T>
void ExpertsState<T>::write(Record& record) const {
  record.set_vector("expert_layer_sizes", shape.expert_sizes);
  record.set_vector("gate_layer_sizes", shape.gate_sizes);
  record.set_text("activation", name_of(shape.activation, hidden_activation_names));
  record.set_flag("trained_by_em", by_em);
  record.set_number("damping", damping);
  targets.write(record, "target");
  parameters.write(record);
}

template <class T>
ExpertsState<T> ExpertsState<T>::read(const Record& record, Index n_features, Index n_outputs,
                                      bool classifies) {
  ExpertsState state;
  ExpertsShape& shape = state.shape;
  shape = {0, read_layer_sizes(record, "expert_layer_sizes", n_features),
           read_layer_sizes(record, "gate_layer_sizes", n_features),
           Activation(read_choice(record, "activation", hidden_activation_names)), classifies};
  shape.n_experts = shape.gate_sizes.back();
  require(shape.n_outputs() == n_outputs, "the experts must have ", n_outputs, " outputs");
  require(shape.n_experts * length(shape.expert_sizes) <= length(record.entries()),
          "the weights of ", shape.n_experts, " experts are missing");
  state.by_em = record.flag("trained_by_em");
  state.damping = record.number("damping");
  state.targets = Scaling::read(record, "target", n_outputs);
  state.parameters = Parameters<T>::read(record, state.build());
  return state;
}

template struct ExpertsState<float>;
template struct ExpertsState<double>;

}  // namespace ncfast
