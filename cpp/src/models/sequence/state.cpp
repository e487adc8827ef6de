#include "models/sequence/state.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "io/sizes.hpp"
#include "kernels/gather.hpp"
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
  if (record.has("pooling")) structure.pooling = read_pooling(record.at("pooling"));
  structure.side_by_side = record.has("side_by_side") && record.flag("side_by_side");
  if (recurrent) {
    structure.cell = Cell(read_choice(record, "cell", cell_names));
    return structure;
  }
  structure.delays = read_by_layer(record, "delays", 0, most_delay);
  structure.dilations = record.has("dilations") ? read_by_layer(record, "dilations", 1, most_delay)
                                                : std::vector<Index>(structure.delays.size(), 1);
  require(structure.delays.size() == structure.hidden_sizes.size() &&
              structure.dilations.size() == structure.hidden_sizes.size(),
          "'delays' and 'dilations' must have one entry a layer");
  require_short_lines(structure);
  structure.activation = Activation(read_choice(record, "activation", delay_activation_names));
  return structure;
}

// Calls `body(place in the stack's state, place in the user's, feature or -1)` on every value.
template <class T, class Body>
void for_memories(const Stack<T>& stack, Index n_features, Body body) {
  Index place = 0;
  for (const auto& memory : stack.memories())
    for (Index j = 0; j < memory.place.count; ++j)
      body(memory.place.first + j, place++, memory.of_inputs ? j % n_features : -1);
}

}  // namespace

Value pooling_value(Pooling pooling) {
  std::vector<std::string> names;
  for (int bit = 0; bit < length(pooling_names); ++bit)
    if (includes(pooling, Pooling(1 << bit))) names.push_back(name_of(bit, pooling_names));
  return names.size() == 1 ? Value(names.front()) : Value(names);
}

Pooling read_pooling(const Value& value) {
  const auto* several = std::get_if<std::vector<std::string>>(&value);
  Record one;
  one.set("pooling", value);
  if (!several || several->empty()) return Pooling(1 << read_choice(one, "pooling", pooling_names));
  int kinds = 0;
  for (const int bit : choices_of<int>("pooling", *several, pooling_names)) kinds |= 1 << bit;
  return Pooling(kinds);
}

void require_short_lines(const SequenceStructure& structure) {
  for (Index l = 0; l < length(structure.delays); ++l)
    require(structure.delays[l] * structure.dilations[l] <= most_delay,
            "delays times dilations must be at most ", most_delay, "; got ", structure.delays[l],
            " times ", structure.dilations[l]);
}

void write_structure(const SequenceStructure& structure, Record& record) {
  record.set_vector("hidden_sizes", structure.hidden_sizes);
  record.set_text("targets", name_of(structure.targets, targets_names));
  record.set_integer("n_outputs", structure.n_outputs);
  record.set("pooling", pooling_value(structure.pooling));
  record.set_flag("side_by_side", structure.side_by_side);
  if (structure.cell) return record.set_text("cell", name_of(*structure.cell, cell_names));
  record.set_vector("delays", structure.delays);
  record.set_vector("dilations", structure.dilations);
  record.set_text("activation", name_of(structure.activation, delay_activation_names));
}

template <class T>
auto SequenceState<T>::raw_weights(const Scaling& input) const -> Weights {
  const Layout<T>& layout = parameters.layout;
  std::vector<double> packed(layout.count());
  layout.pack(parameters.data(), packed.data());
  for (Index l = 0; l < stack.chains(); ++l)
    change_inputs(packed_layer(stack.hidden(l), packed), input, Scaling(input.size()));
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
  for (Index l = 0; l < stack.chains(); ++l)
    change_inputs(packed_layer(stack.hidden(l), packed), Scaling(input.size()), input);
  change_targets(packed_layer(stack.read_out(), packed), Scaling(targets.size()), targets);
  for (const double value : packed)
    require(std::isfinite(T(value)), "weights must be finite; got ", value);
  layout.unpack(packed.data(), parameters.data());
  parameters.reset_moments();
}

template <class T>
void SequenceState<T>::rescale_inputs(const Scaling& from, const Scaling& to) {
  for (Index l = 0; l < stack.chains(); ++l)
    change_inputs(with_biases(parameters[stack.hidden(l).weights]), from, to);
}

template <class T>
void SequenceState<T>::rescale_targets(const Scaling& to) {
  change_targets(with_biases(parameters[stack.read_out().weights]), targets, to);
}

template <class T>
Index SequenceState<T>::memory_size() const {
  Index size = 0;
  for (const auto& memory : stack.memories()) size += memory.place.count;
  return size;
}

template <class T>
void SequenceState<T>::check_states(const Table& states, const Scaling& input) const {
  if (!states.given()) return;
  require(states.cols == memory_size(), "initial_state has ", states.cols,
          " values, but this network's state has ", memory_size());
  for (Index row = 0; row < states.rows; ++row)
    for_memories(stack, input.size(), [&](Index, Index j, Index feature) {
      const double value = states.at(row, j);
      require(std::abs(feature < 0 ? value : input.apply(value, feature)) <= largest_value<T>,
              "initial_state must be finite and not huge; got ", value);
    });
}

template <class T>
void SequenceState<T>::load_state(const Table& states, Index row, const Scaling& input,
                                  T* state) const {
  for_memories(stack, input.size(), [&](Index place, Index j, Index feature) {
    const double value = states.at(states.rows == 1 ? 0 : row, j);
    state[place] = T(feature < 0 ? value : input.apply(value, feature));
  });
}

template <class T>
Array<double> SequenceState<T>::raw_state(const T* state, const Scaling& input) const {
  Array<double> raw(1, memory_size());
  for_memories(stack, input.size(), [&](Index place, Index j, Index feature) {
    raw[j] = feature < 0 ? state[place] : input.undo(state[place], feature);
  });
  return raw;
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
