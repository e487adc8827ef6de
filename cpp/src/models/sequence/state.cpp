#include "models/sequence/state.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "io/sizes.hpp"
#include "kernels/units.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

template <class T>
View<double> packed_layer(const Layer<T>& layer, std::vector<double>& packed) {
  return with_biases(layer.weights.in_packed(packed.data()));
}

std::vector<Index> read_by_layer(const Record& record, const char* name, Index least, Index most) {
  const std::vector<Index> sizes = read_sizes(record, name, least, most);
  require(!sizes.empty() && length(sizes) <= most_layers, "'", name, "' must list 1 to ",
          most_layers, " layers");
  return sizes;
}

SequenceStructure read_structure(const Record& record, bool recurrent) {
  SequenceStructure structure;
  structure.hidden_sizes = read_by_layer(record, "hidden_sizes", 1, most_units);
  structure.targets = TargetsPer(read_choice(record, "targets", targets_names));
  structure.n_outputs = record.integer("n_outputs", 1, 1 << 24);
  if (recurrent) {
    structure.cell = Cell(read_choice(record, "cell", cell_names));
    return structure;
  }
  structure.delays = read_by_layer(record, "delays", 0, most_delay);
  require(structure.delays.size() == structure.hidden_sizes.size(),
          "'delays' must have one entry a layer");
  structure.activation = Activation(read_choice(record, "activation", delay_activation_names));
  structure.pooling = Pooling(read_choice(record, "pooling", pooling_names));
  return structure;
}

}  // namespace

void write_structure(const SequenceStructure& structure, Record& record) {
  record.set_vector("hidden_sizes", structure.hidden_sizes);
  record.set_text("targets", name_of(structure.targets, targets_names));
  record.set_integer("n_outputs", structure.n_outputs);
  if (structure.cell) return record.set_text("cell", name_of(*structure.cell, cell_names));
  record.set_vector("delays", structure.delays);
  record.set_text("activation", name_of(structure.activation, delay_activation_names));
  record.set_text("pooling", name_of(structure.pooling, pooling_names));
}

template <class T>
void SequenceState<T>::to_predictions(View<T> net) const {
  if (classifies())
    kernels<UnitKernels<T>>().activate(Activation::softmax, net);
  else
    targets.undo(net, net);
}

template <class T>
auto SequenceState<T>::raw_weights(const Scaling& input) const -> Weights {
  const Layout<T>& layout = parameters.layout;
  std::vector<double> packed(layout.count());
  layout.pack(parameters.data(), packed.data());
  change_inputs(packed_layer(stack.first(), packed), input, Scaling(input.size()));
  change_targets(packed_layer(stack.read_out(), packed), targets, Scaling(targets.size()));
  Weights weights;
  for (Index i = 0; i < length(layout.names()); ++i)
    weights[layout.names()[i]] = Array<double>(layout.segments()[i].in_packed(packed.data()));
  return weights;
}

template <class T>
void SequenceState<T>::set_raw_weights(const Weights& weights, const Scaling& input) {
  const Layout<T>& layout = parameters.layout;
  Weights all = raw_weights(input);
  for (const auto& [name, values] : weights) {
    require(all.count(name) > 0, "this network has no weights named '", name, "'");
    Array<double>& held = all[name];
    require(values.rows() == held.rows() && values.cols() == held.cols(), "'", name,
            "' has shape (", values.rows(), ", ", values.cols(), "), but needs (", held.rows(),
            ", ", held.cols(), ")");
    held = values;
  }
  std::vector<double> packed(layout.count());
  for (Index i = 0; i < length(layout.names()); ++i)
    copy(all[layout.names()[i]].view(), layout.segments()[i].in_packed(packed.data()));
  change_inputs(packed_layer(stack.first(), packed), Scaling(input.size()), input);
  change_targets(packed_layer(stack.read_out(), packed), Scaling(targets.size()), targets);
  for (const double value : packed)
    require(std::isfinite(T(value)), "weights must be finite; got ", value);
  layout.unpack(packed.data(), parameters.data());
  parameters.reset_moments();
}

template <class T>
void SequenceState<T>::write(Record& record) const {
  write_structure(stack.structure(), record);
  parameters.write(record);
  if (!classifies()) targets.write(record, "target");
  if (!seen_inputs.empty()) record.set_child("seen_inputs", seen_inputs.record());
  if (!seen_targets.empty()) record.set_child("seen_targets", seen_targets.record());
}

template <class T>
SequenceState<T> SequenceState<T>::read(const Record& record, Index n_features, bool recurrent) {
  SequenceState state;
  state.stack = Stack<T>(read_structure(record, recurrent), n_features);
  state.parameters = Parameters<T>::read(record, state.stack.layout());
  if (record.has("target_mean"))
    state.targets = Scaling::read(record, "target", state.stack.structure().n_outputs);
  if (record.has("seen_inputs")) {
    state.seen_inputs = RunningMoments::read(record.child("seen_inputs"), n_features);
    if (!state.classifies())
      state.seen_targets = RunningMoments::read(record.child("seen_targets"), state.targets.size());
  }
  return state;
}

template struct SequenceState<float>;
template struct SequenceState<double>;

}  // namespace ncfast
