#include "models/sequence/stack.hpp"

#include "nn/dense_layer.hpp"

namespace ncfast {

namespace {

// Traces that nothing reads again should stay in the cache. Those for the way back may be larger,
// because every window but the last must be run twice.
constexpr Index passing_bytes = 1 << 18, kept_bytes = 1 << 24;

}  // namespace

template <class T>
Stack<T>::Stack(const SequenceStructure& structure, Index n_features) : structure_(structure) {
  const std::vector<Index>& sizes = structure.hidden_sizes;
  const Index depth = structure.side_by_side ? 1 : length(sizes);
  Index features = 0;
  for (Index lowest = 0; lowest < length(sizes); lowest += depth) {
    const Index first = length(layers_);
    for (Index l = lowest; l < lowest + depth; ++l)
      add_hidden({layout_, transposes_, l, l == lowest ? n_features : sizes[l - 1], sizes[l],
                  l == lowest});
    if (!per_step()) add(make_pooling_layer<T>(layers_.back()->units, structure.pooling));
    chains_.push_back({{first, length(layers_) - first}, {features, layers_.back()->units}});
    features += layers_.back()->units;
  }
  const auto top = std::make_shared<DenseLayer<T>>(layout_, "weight_out", "bias_out", features,
                                                   structure.n_outputs, Activation::identity);
  top->add_transpose(transposes_);
  add(top);
}

template <class T>
void Stack<T>::add(LayerPointer<T> layer) {
  state_starts_.push_back(state_size() + layer->state_size());
  layers_.push_back(std::move(layer));
}

template <class T>
void Stack<T>::add_hidden(const LayerSite<T>& site) {
  hidden_.push_back(length(layers_));
  if (structure_.cell) {
    memories_.push_back({{state_size(), site.units}, false});
    if (structure_.cell == Cell::lstm)
      memories_.push_back({{state_size() + padded<T>(site.units), site.units}, false});
    return add(make_recurrent_layer(site, *structure_.cell));
  }
  const Index delay = structure_.delays[site.level], dilation = structure_.dilations[site.level];
  memories_.push_back({{state_size(), delay * dilation * site.inputs}, site.lowest});
  add(make_delay_layer(site, delay, dilation, structure_.activation));
}

template <class T>
double Stack<T>::work_per_step() const {
  return 2.0 * double(per_step() ? layout_.count() : read_out().weights.packed_offset) + 200;
}

// A window's own work is bounded too, so that an interrupt is noticed in time.
template <class T>
Index Stack<T>::window_steps(Index width, Traces traces) const {
  Index values = 0;
  for (const Chain& chain : chains_) {
    Index own = 0;
    for (Index l = chain.layers.first; l < chain.layers.end(); ++l) own += layers_[l]->trace_size();
    values = traces == Traces::kept ? values + own : std::max(values, own);
  }
  if (per_step()) values += read_out().trace_size() + (chains() > 1 ? read_out().inputs : 0);
  const Index bytes = traces == Traces::kept ? kept_bytes : passing_bytes;
  const Index steps = bytes / (width * values * Index{sizeof(T)});
  return std::max<Index>(16,
                         structure_.cell ? steps : std::min(steps, Index(1e9 / work_per_step())));
}

template <class T>
void Stack<T>::initialise(T* parameters, Random& random) const {
  std::fill_n(parameters, layout_.size(), T(0));
  for (Index l = 0; l < hidden_layers(); ++l) hidden(l).initialise(parameters, random, {});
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
                                       View<T> state, Traces wanted, Workspace& scratch) const {
  LayerTrace<T>* const traces = scratch.take<LayerTrace<T>>(length(layers_));
  const auto run = [&](const Chain& chain) {
    View<T> x = inputs;
    for (Index l = chain.layers.first; l < chain.layers.end(); ++l) {
      traces[l] = layers_[l]->forward(parameters, window, x, state.columns(state_of(l)), scratch);
      x = traces[l].outputs;
    }
    return x;
  };
  View<T> joined;
  if (chains() == 1) {
    joined = run(chains_.front());
  } else {
    const Index rows = per_step() ? window.size() : window.is_last() ? window.group.count : 0;
    joined = scratch.matrix<T>(rows, read_out().inputs);
    for (const Chain& chain : chains_) {
      std::optional<Workspace::Frame> frame;
      if (wanted == Traces::passing) frame.emplace(scratch);
      copy(run(chain), joined.columns(chain.features));
    }
  }
  traces[layers_.size() - 1] = joined.rows > 0
                                   ? read_out().forward(parameters, window, joined, {}, scratch)
                                   : LayerTrace<T>{};
  return traces;
}

template <class T>
void Stack<T>::backward(const Backward<T>& back, const Window& window, const LayerTrace<T>* traces,
                        View<T> carried, View<T> norms, Workspace& scratch) const {
  const View<T> joined = scratch.matrix<T>(output(traces).rows, read_out().inputs);
  if (joined.rows > 0)
    read_out().backward(back, window, traces[layers_.size() - 1],
                        {output(traces), joined, {}, nullptr}, scratch);
  T* const found = norms.data ? scratch.take<T>(window.size()) : nullptr;
  for (const Chain& chain : chains_) {
    const Workspace::Frame chain_frame(scratch);
    View<T> errors = joined;
    if (chains() > 1) {
      clear(errors = scratch.matrix<T>(joined.rows, chain.features.count));
      copy(joined.columns(chain.features), errors);
    }
    for (Index l = chain.layers.end() - 1; l >= chain.layers.first; --l) {
      const View<T> below =
          l > chain.layers.first ? scratch.matrix<T>(window.size(), layers_[l]->inputs) : View<T>{};
      const Workspace::Frame frame(scratch);
      layers_[l]->backward(back, window, traces[l],
                           {errors, below, carried.columns(state_of(l)), found}, scratch);
      const Index level = std::find(hidden_.begin(), hidden_.end(), l) - hidden_.begin();
      for (Index row = 0; found && level < hidden_layers() && row < window.size(); ++row)
        norms(window.table_rows[row], level) = found[row];
      errors = below;
    }
  }
}

template class Stack<float>;
template class Stack<double>;

}  // namespace ncfast
