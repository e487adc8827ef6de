#include "models/sequence/stack.hpp"

#include "nn/dense_layer.hpp"

namespace ncfast {

template <class T>
Stack<T>::Stack(const SequenceStructure& structure, Index n_features) : structure_(structure) {
  const std::vector<Index>& sizes = structure.hidden_sizes;
  for (Index l = 0; l < length(sizes); ++l) {
    const LayerSite<T> site{layout_, transposes_, l, l == 0 ? n_features : sizes[l - 1], sizes[l]};
    add(structure.cell ? make_recurrent_layer(site, *structure.cell)
                       : make_delay_layer(site, structure.delays[l], structure.activation));
  }
  if (!per_step()) add(make_pooling_layer<T>(sizes.back(), structure.pooling));
  const auto top = std::make_shared<DenseLayer<T>>(layout_, "weight_out", "bias_out", sizes.back(),
                                                   structure.n_outputs, Activation::identity);
  top->add_transpose(transposes_);
  add(top);
}

template <class T>
void Stack<T>::add(LayerPointer<T> layer) {
  state_starts_.push_back(state_size() + layer->state_size());
  layers_.push_back(std::move(layer));
}

// A window's own work is bounded too, so that an interrupt is noticed in time.
template <class T>
Index Stack<T>::window_steps(Index width, Index bytes) const {
  Index values = 0;
  for (const auto& layer : layers_) values += layer->trace_size();
  const Index steps = bytes / (width * values * Index{sizeof(T)});
  return std::max<Index>(16,
                         structure_.cell ? steps : std::min(steps, Index(1e9 / work_per_step())));
}

template <class T>
void Stack<T>::initialise(T* parameters, Random& random) const {
  std::fill_n(parameters, layout_.size(), T(0));
  for (Index l = 0; l < hidden_layers(); ++l) layers_[l]->initialise(parameters, random, {});
  const Layer<T>& top = read_out();
  draw_uniform(top.weights.in(parameters), range_for_fan(double(top.inputs + top.units)), random);
}

template <class T>
const T* Stack<T>::transpose(const T* parameters, Workspace& scratch) const {
  T* const transposes = scratch.take<T>(transposes_.size());
  for (const auto& layer : layers_) layer->transpose(parameters, transposes);
  return transposes;
}

template <class T>
View<T> Stack<T>::zero_state(Index count, Workspace& scratch) const {
  const View<T> state = scratch.matrix<T>(count, state_size());
  clear(state);
  return state;
}

template <class T>
const LayerTrace<T>* Stack<T>::forward(const T* parameters, const Window& window, View<T> inputs,
                                       View<T> state, Workspace& scratch) const {
  LayerTrace<T>* const traces = scratch.take<LayerTrace<T>>(length(layers_));
  for (Index l = 0; l < length(layers_); ++l) {
    traces[l] =
        layers_[l]->forward(parameters, window, inputs, state.columns(state_of(l)), scratch);
    inputs = traces[l].outputs;
  }
  return traces;
}

template <class T>
void Stack<T>::backward(const Backward<T>& back, const Window& window, const LayerTrace<T>* traces,
                        View<T> carried, View<T> norms, Workspace& scratch) const {
  View<T> errors = output(traces);
  for (Index l = length(layers_) - 1; l >= 0; --l) {
    const View<T> below =
        l > 0 ? scratch.matrix<T>(traces[l - 1].outputs.rows, layers_[l]->inputs) : View<T>{};
    const Workspace::Frame frame(scratch);
    T* const found = norms.data && l < hidden_layers() ? scratch.take<T>(window.size()) : nullptr;
    layers_[l]->backward(back, window, traces[l],
                         {errors, below, carried.columns(state_of(l)), found}, scratch);
    for (Index row = 0; found && row < window.size(); ++row)
      norms(window.table_rows[row], l) = found[row];
    errors = below;
  }
}

template class Stack<float>;
template class Stack<double>;

}  // namespace ncfast
