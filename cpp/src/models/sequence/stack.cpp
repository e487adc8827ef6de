#include "models/sequence/stack.hpp"

#include "base/parallel.hpp"
#include "kernels/product.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {

template <class T>
Stack<T>::Stack(const SequenceStructure& structure, Index n_features) : structure_(structure) {
  const std::vector<Index>& sizes = structure.hidden_sizes;
  for (Index l = 0; l < length(sizes); ++l) {
    const LayerSite<T> site{layout_, transposes_, l, l == 0 ? n_features : sizes[l - 1], sizes[l]};
    layers_.push_back(structure.cell
                          ? make_recurrent_layer(site, *structure.cell)
                          : make_delay_layer(site, structure.delays[l], structure.activation));
    state_starts_.push_back(state_size() + layers_.back()->state_size());
  }
  weights_ = layout_.add("weight_out", top_size(), structure.n_outputs, true);
  biases_ = layout_.add("bias_out", 1, structure.n_outputs, false);
  to_features_ = transposes_.add({}, structure.n_outputs, top_size(), false);
}

// A window's own work is bounded too, so that an interrupt is noticed in time.
template <class T>
Index Stack<T>::window_steps(Index width, Index bytes) const {
  Index values = 2 * padded<T>(structure_.n_outputs);
  for (const auto& layer : layers_) values += layer->trace_size();
  const Index steps = bytes / (width * values * Index{sizeof(T)});
  return std::max<Index>(16,
                         structure_.cell ? steps : std::min(steps, Index(1e9 / work_per_step())));
}

template <class T>
void Stack<T>::initialise(T* parameters, Random& random) const {
  std::fill_n(parameters, layout_.size(), T(0));
  for (const auto& layer : layers_) layer->initialise(parameters, random);
  draw_weights(weights_.in(parameters), double(weights_.rows + weights_.cols), random);
}

template <class T>
const T* Stack<T>::transpose(const T* parameters, Workspace& scratch) const {
  T* const transposes = scratch.take<T>(transposes_.size());
  for (const auto& layer : layers_) layer->transpose(parameters, transposes);
  kernels<ProductKernels<T>>().transpose(weights_.in(parameters), to_features_.in(transposes));
  return transposes;
}

template <class T>
View<T> Stack<T>::rest(Index count, Workspace& scratch) const {
  const View<T> state = scratch.matrix<T>(count, state_size());
  clear(state);
  return state;
}

template <class T>
const LayerTrace<T>* Stack<T>::forward(const T* parameters, const Window& window,
                                       View<const T> inputs, View<T> state,
                                       Workspace& scratch) const {
  LayerTrace<T>* const traces = scratch.take<LayerTrace<T>>(depth());
  for (Index l = 0; l < depth(); ++l) {
    traces[l] =
        layers_[l]->forward(parameters, window, inputs, state.columns(state_of(l)), scratch);
    inputs = traces[l].outputs;
  }
  return traces;
}

template <class T>
void Stack<T>::backward(const Backward<T>& back, const Window& window, const LayerTrace<T>* traces,
                        View<T> errors, View<T> carried, Workspace& scratch) const {
  T* const norms = back.norms.data ? scratch.take<T>(window.size()) : nullptr;
  for (Index l = depth() - 1; l >= 0; --l) {
    const View<T> below = scratch.matrix<T>(window.size(), l > 0 ? traces[l - 1].outputs.cols : 0);
    const Workspace::Frame frame(scratch);
    layers_[l]->backward(back.transposes, window, traces[l],
                         {errors, below, carried.columns(state_of(l)), norms}, back.gradient,
                         scratch);
    for (Index row = 0; norms && row < window.size(); ++row)
      back.norms(window.table_rows[row], l) = norms[row];
    errors = below;
  }
}

template <class T>
void Stack<T>::pool(const Window& window, View<const T> outputs, View<double> pooled) const {
  if (structure_.pooling == Pooling::last) {
    for (Index i = 0; i < window.width; ++i)
      copy(outputs.slice({window.last_row(i), 1}), pooled.slice({i, 1}));
    return;
  }
  window.each_row([&](Index row, Index i, Index) {
    Eigen::Map<Eigen::ArrayXd>(pooled.row(i), top_size()) +=
        Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>(outputs.row(row), top_size())
            .template cast<double>();
  });
}

template <class T>
View<T> Stack<T>::summary(Group group, View<const double> pooled, Workspace& scratch) const {
  const View<T> features = scratch.matrix<T>(group.count, top_size());
  for (Index i = 0; i < group.count; ++i) {
    const double factor = share(group[i]);
    for (Index j = 0; j < features.cols; ++j) features(i, j) = T(factor * pooled(i, j));
  }
  return features;
}

template <class T>
View<T> Stack<T>::unpool(Group group, const Window& window, View<const T> errors,
                         Workspace& scratch) const {
  const View<T> spread = scratch.matrix<T>(window.size(), top_size());
  std::fill_n(spread.data, spread.rows * spread.stride, T(0));
  for (Index i = 0; i < window.width; ++i) {
    const bool everywhere = structure_.pooling == Pooling::mean;
    if (!everywhere && group[i].steps > window.first_step + window.steps) continue;
    T* const last = spread.row(window.last_row(i));
    const T factor = T(share(group[i]));
    for (Index j = 0; j < spread.cols; ++j) last[j] = factor * errors(i, j);
    for (Index t = 0; everywhere && t + 1 < window.lengths[i]; ++t)
      copy_lines(last, spread.cols, spread.row(window.starts[t] + i));
  }
  return spread;
}

template <class T>
View<T> Stack<T>::read_out(const T* parameters, View<const T> features, Workspace& scratch) const {
  const View<T> net = scratch.matrix<T>(features.rows, structure_.n_outputs);
  Product<T>(features, weights_.in(parameters), net).plus_row(biases_.in(parameters).data).run();
  return net;
}

template <class T>
View<T> Stack<T>::read_out_back(const Backward<T>& back, View<const T> features,
                                View<const T> deltas, Workspace& scratch) const {
  Product<T>(transposed(features), deltas, weights_.in(back.gradient)).accumulate().run();
  Product<T>(ones<T>(), deltas, biases_.in(back.gradient)).accumulate().run();
  const View<T> errors = scratch.matrix<T>(features.rows, top_size());
  Product<T>(deltas, to_features_.in(back.transposes), errors).run();
  return errors;
}

template class Stack<float>;
template class Stack<double>;

}  // namespace ncfast
