#include "models/mlp/state.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/encoded.hpp"
#include "data/folding.hpp"
#include "io/sizes.hpp"
#include "kernels/units.hpp"
#include "models/common/answers.hpp"
#include "train/names.hpp"
#include "train/output_slopes.hpp"

namespace ncfast {
namespace {

template <class T>
View<T> whole(const Layer<std::remove_const_t<T>>& layer, T* parameters) {
  return with_biases(layer.weights.in(parameters));
}

// As `change_targets`, for any output units. Bounded ones cannot absorb a scaling.
template <class T>
void change_outputs(View<T> layer, Activation output, const Scaling& from, const Scaling& to) {
  if (output == Activation::identity) change_targets(layer, from, to);
  if (output != Activation::exp) return;
  for (Index j = 0; j < layer.cols; ++j)
    layer(layer.rows - 1, j) += T(std::log(from.scale()[j]) - std::log(to.scale()[j]));
}

// Which of `count` things a lesion of the given share hits.
RowIds draw_share(Index count, double share, Random& random) {
  RowIds all = list_rows(Samples(count));
  random.shuffle(all);
  all.resize(std::lround(share * double(count)));
  return all;
}

}  // namespace

std::vector<Activation> activations_by_layer(const MlpOptions& options,
                                             const MlpStructure& structure,
                                             const MlpStructure* fitted) {
  std::vector<Activation> listed = options.layer_activations;
  if (listed.empty()) return fitted && !options.activation ? fitted->layer_activations : listed;
  const Index code = structure.code_level;
  const Index layers = code > 0 ? code - 1 : length(structure.layer_sizes) - 2;
  require(length(listed) == layers, "activation lists ", listed.size(),
          " names, but needs one for each of the ", layers, " layers in hidden_layer_sizes");
  if (code == 0) return listed;
  listed.push_back(Activation::identity);
  listed.insert(listed.end(), options.layer_activations.rbegin(), options.layer_activations.rend());
  return listed;
}

void write_activation(const MlpStructure& structure, Record& record) {
  if (structure.layer_activations.empty())
    record.set_text("activation", name_of(structure.activation, hidden_activation_names));
  else
    record.set("activation", names_of(structure.layer_activations, hidden_activation_names));
}

template <class T>
Layout<T> MlpState<T>::build(const std::vector<double>& layer_rates) {
  std::vector<Activation> activations = structure.layer_activations;
  activations.resize(structure.layer_sizes.size() - 2, structure.activation);
  if (structure.code_level > 0) activations[structure.code_level - 1] = Activation::identity;
  Layout<T> layout;
  network = Network<T>(layout, "", structure.layer_sizes, activations, layer_rates);
  return layout;
}

template <class T>
Trace<T> MlpState<T>::run(const Table& x, Selection rows, const Scaling& input, Workspace& scratch,
                          Purpose purpose, Index top) const {
  const Trace<T> trace = network.read(x, rows, input, purpose, scratch);
  network.forward(parameters.data(), trace, Range{0, top > 0 ? top : network.depth()});
  return trace;
}

template <class T>
void MlpState<T>::to_predictions(View<T> net, View<T> out) const {
  if (structure.output_activation != Activation::identity)
    kernels<UnitKernels<T>>().activate(structure.output_activation, net);
  targets.undo(net, out);
}

template <class T>
Array<double> MlpState<T>::raw_layer(Index l, const Scaling& input) const {
  Array<double> layer(whole(network.layer(l), parameters.data()));
  if (l == 0) change_inputs(layer.view(), input, Scaling(input.size()));
  if (l == network.depth() - 1)
    change_outputs(layer.view(), structure.output_activation, targets, Scaling(n_outputs()));
  return layer;
}

template <class T>
void MlpState<T>::set_raw_layer(Index l, Array<double> raw, const Scaling& input) {
  if (l == network.depth() - 1)
    change_outputs(raw.view(), structure.output_activation, Scaling(n_outputs()), targets);
  if (l == 0) change_inputs(raw.view(), Scaling(input.size()), input);
  for (const double value : raw)
    require(std::isfinite(T(value)), "the weights of layer ", l, " must be finite; got ", value);
  copy(raw.view(), whole(network.layer(l), parameters.data()));
}

template <class T>
void MlpState<T>::rescale_inputs(const Rescaling& change) {
  change_inputs(whole(network.layer(0), parameters.data()), change.weights_from, change.to);
}

template <class T>
void MlpState<T>::rescale_targets(const Scaling& to) {
  change_outputs(whole(network.last(), parameters.data()), structure.output_activation, targets,
                 to);
  targets = to;
}

template <class T>
std::vector<Array<T>> MlpState<T>::activations(const Table& x, const Scaling& input) const {
  double units = 0;
  for (Index l = 1; l <= network.depth(); ++l) units += double(network.size(l));
  require_room_for_result<T>(double(x.rows) * units);
  std::vector<Array<T>> levels;
  for (Index l = 1; l <= network.depth(); ++l) levels.emplace_back(x.rows, network.size(l));
  for_blocks(x.rows, network.work_per_row(), [&](Range block, Workspace& scratch) {
    const Trace<T> trace = run(x, block, input, scratch);
    for (Index l = 1; l < network.depth(); ++l)
      copy(trace.values(l), levels[l - 1].view().slice(block));
    to_predictions(trace.output(), levels.back().view().slice(block));
  });
  return levels;
}

// One backward pass for each output, started from that output's derivative by the net inputs.
template <class T>
Array<T> MlpState<T>::jacobian(const Table& x, const Scaling& input) const {
  const Index outputs = n_outputs(), features = raw_view(x).cols;
  Array<T> result = make_result<T>(x.rows, outputs * features);
  const double work = network.work_per_row() * double(outputs + 1);
  for_blocks(x.rows, work, [&](Range block, Workspace& scratch) {
    const Trace<T> trace = run(x, block, input, scratch, Purpose::training);
    const OutputSlopes<T> slopes(structure.output_activation, trace.output(), scratch);
    const View<T> by_input = scratch.matrix<T>(block.count, x.cols);
    for (Index k = 0; k < outputs; ++k) {
      slopes.derivative(k, trace.output());
      network.backward(parameters.data(), trace);
      network.input_deltas(parameters.data(), trace, by_input);
      for (Index i = 0; i < block.count; ++i) {
        const auto in_raw_units = [&](Index j) {
          return by_input(i, j) * targets.scale()[k] * input.inverse_scale()[j];
        };
        chain_to_features(x, block.first + i, in_raw_units, &result(block.first + i, k * features));
      }
    }
  });
  return result;
}

template <class T>
void MlpState<T>::damage(const Lesion& lesion) {
  require(lesion.units >= 0 && lesion.units <= 1 && lesion.weights >= 0 && lesion.weights <= 1,
          "units and weights must be shares from 0 to 1; got ", lesion.units, " and ",
          lesion.weights);
  require(lesion.noise >= 0 && lesion.noise <= 1e6, "noise must be from 0 to 1e6; got ",
          lesion.noise);
  const Range layers = lesion.layer ? Range{*lesion.layer, 1} : Range{0, network.depth()};
  require(layers.first >= 0 && layers.first < network.depth(), "layer must be from 0 to ",
          network.depth() - 1, "; got ", layers.first);
  require(lesion.units == 0 || layers.first + 1 < network.depth(), "layer ", layers.first,
          " feeds no hidden units to remove");
  Random random = Random::from_seed(lesion.random_state);
  for (Index l = layers.first; l < layers.end(); ++l) {
    const View<T> weights = parameters[network.layer(l).weights];
    const Index count = weights.rows * weights.cols;
    const auto weight = [&](Index k) -> T& { return weights(k / weights.cols, k % weights.cols); };
    double squares = 0;
    for (Index k = 0; k < count; ++k) squares += double(weight(k)) * weight(k);
    for (Index k = 0; k < count && lesion.noise > 0; ++k)
      weight(k) += T(lesion.noise * std::sqrt(squares / double(count)) * random.normal());
    for (const Index k : draw_share(count, lesion.weights, random)) weight(k) = 0;
  }
  // A unit is removed by cutting its outgoing weights, after the noise that would restore them.
  for (Index l = layers.first + 1; l <= layers.end() && l < network.depth(); ++l) {
    const View<T> outgoing = parameters[network.layer(l).weights];
    for (const Index unit : draw_share(outgoing.rows, lesion.units, random))
      clear(outgoing.slice({unit, 1}));
  }
}

template <class T>
void MlpState<T>::write(Record& record) const {
  record.set_vector("layer_sizes", structure.layer_sizes);
  write_activation(structure, record);
  record.set_text("output_activation",
                  name_of(structure.output_activation, output_activation_names));
  record.set_text("loss", name_of(structure.loss, loss_names));
  record.set_integer("code_level", structure.code_level);
  record.set_number("input_noise", structure.input_noise);
  record.set_number("dropout", structure.dropout);
  targets.write(record, "target");
  parameters.write(record);
  if (!seen_targets.empty()) record.set_child("seen_targets", seen_targets.record());
}

template <class T>
MlpState<T> MlpState<T>::read(const Record& record, Index n_features) {
  const std::vector<Index> sizes = read_layer_sizes(record, "layer_sizes", n_features);
  MlpState state;
  const bool listed = std::holds_alternative<std::vector<std::string>>(record.at("activation"));
  const std::vector<Activation> activations = choices_of<Activation>(
      "activation", listed ? record.texts("activation") : std::vector{record.text("activation")},
      hidden_activation_names);
  require(!listed || (!activations.empty() && activations.size() == sizes.size() - 2),
          "'activation' must list one for each hidden layer");
  state.structure = {sizes,
                     activations.front(),
                     Activation(read_choice(record, "output_activation", output_activation_names)),
                     Loss(read_choice(record, "loss", loss_names)),
                     Index(record.integer("code_level", 0, length(sizes) - 2)),
                     record.number("input_noise"),
                     record.number("dropout"),
                     listed ? activations : std::vector<Activation>()};
  state.targets = Scaling::read(record, "target", sizes.back());
  state.parameters = Parameters<T>::read(record, state.build());
  if (record.has("seen_targets"))
    state.seen_targets = RunningMoments::read(record.child("seen_targets"), sizes.back());
  return state;
}

template class MlpState<float>;
template class MlpState<double>;

}  // namespace ncfast
