#include "nn/network.hpp"

#include "base/errors.hpp"
#include "nn/dense_layer.hpp"

namespace ncfast {

template <class T>
Network<T>::Network(Layout<T>& layout, const std::string& prefix, const std::vector<Index>& sizes,
                    const std::vector<Activation>& activations, const std::vector<double>& rates) {
  const Index count = length(sizes) - 1;
  require(count <= 1000, "a network may have at most 1000 layers; got ", count);
  require(rates.empty() || length(rates) == count, "layer_learning_rates has ", rates.size(),
          " values, but the network has ", count, " layers of weights");
  for (Index l = 0; l < count; ++l)
    add_dense(layout, prefix, sizes[l], sizes[l + 1],
              l + 1 < count ? activations[l] : Activation::identity, rates.empty() ? 1 : rates[l]);
}

template <class T>
void Network<T>::add(std::shared_ptr<const RowLayer<T>> layer) {
  work_per_row_ += 2.0 * double(layer->weights.rows + 10) * double(padded<T>(layer->units));
  widest_ = std::max({widest_, layer->inputs, layer->units});
  layers_.push_back(std::move(layer));
}

template <class T>
void Network<T>::add_dense(Layout<T>& layout, const std::string& prefix, Index inputs, Index units,
                           Activation f, double rate) {
  if (layers_.empty()) takes_sparse_rows_ = true;
  const std::string number = std::to_string(depth());
  add(std::make_shared<DenseLayer<T>>(layout, prefix + "weights_" + number,
                                      prefix + "biases_" + number, inputs, units, f, rate));
  one_row_layers_.push_back({last().weights.offset, inputs, units, last().weights.stride, f});
}

template <class T>
double Network<T>::work_per_row(double first_share) const {
  const double saved = (1 - first_share) * double(size(0));
  return work_per_row_ - 2 * saved * double(padded<T>(size(1)));
}

template <class T>
void Network<T>::initialise(T* parameters, Random& random, std::optional<double> range) const {
  for (const auto& layer : layers_) layer->initialise(parameters, random, range);
}

template <class T>
Trace<T> Network<T>::trace(View<T> input, Purpose purpose, Workspace& scratch,
                           const SparseInput<T>* sparse) const {
  const Index rows = input.rows, top = depth();
  auto* levels = scratch.take<typename Trace<T>::Level>(top + 1);
  levels[0] = {input, input, {}};
  for (Index l = 1; l <= top; ++l) {
    const RowLayer<T>& below = layer(l - 1);
    const View<T> values = scratch.matrix<T>(rows, below.units);
    levels[l] = {values, values, {}};
    if (purpose == Purpose::prediction || l == top) continue;
    levels[l].deltas = scratch.matrix<T>(rows, below.units);
    if (purpose == Purpose::training_with_dropout || below.keeps_slopes)
      levels[l].slopes = scratch.matrix<T>(rows, below.units);
  }
  return {levels, top, {0, rows}, sparse};
}

template <class T>
Trace<T> Network<T>::trace(const SparseInput<T>& input, Purpose purpose, Workspace& scratch) const {
  const auto* kept = new (scratch.take<SparseInput<T>>(1)) SparseInput<T>(input);
  return trace(View<T>{nullptr, input.x.rows, input.x.cols, 0}, purpose, scratch, kept);
}

template <class T>
Trace<T> Network<T>::read(const Table& x, Selection rows, const Scaling& input, Purpose purpose,
                          Workspace& scratch, const char* name) const {
  if (takes_sparse_rows_ && stays_sparse(x, input))
    return trace(SparseInput<T>{gather_nonzeros<T>(x, rows, input, scratch, Missing::refuse, name)},
                 purpose, scratch);
  return trace(gather<T>(x, rows, input, scratch, Missing::refuse, name), purpose, scratch);
}

template <class T>
void Network<T>::forward(const T* parameters, const Trace<T>& trace, Range levels,
                         const Dropout& dropout) const {
  for (Index l = levels.first; l < levels.end(); ++l) {
    const View<T> outputs = trace.values(l + 1), slopes = trace.slopes(l + 1);
    if (l == 0 && trace.sparse())
      trace.sparse_input().activate(layer(0), parameters, outputs, slopes);
    else
      layer(l).activate(parameters, trace.values(l), outputs, slopes);
    if (slopes.data && dropout.share > 0 && layer(l).activation != Activation::identity)
      kernels<UnitKernels<T>>().drop_out(T(dropout.share), Random(dropout.seed + l).bits(),
                                         dropout.rows, outputs, slopes);
  }
}

template <class T>
void Network<T>::backward(const T* parameters, const Trace<T>& trace) const {
  for (Index l = depth() - 1; l > 0; --l) {
    const View<T> x = trace.values(l);
    layer(l).input_deltas(parameters, x, trace.deltas(l + 1),
                          {layer(l - 1).activation, x, trace.slopes(l)}, trace.deltas(l));
  }
}

template <class T>
void Network<T>::input_deltas(const T* parameters, const Trace<T>& trace, View<T> out) const {
  layer(0).input_deltas(parameters, trace.input(), trace.deltas(1), {}, out);
}

template <class T>
void Network<T>::add_gradient(const T* parameters, const Trace<T>& trace, T* gradient) const {
  if (trace.sparse()) trace.sparse_input().add_gradient(layer(0), trace.deltas(1), gradient);
  for (Index l = trace.sparse(); l < depth(); ++l)
    layer(l).add_gradient(parameters, trace.values(l), trace.deltas(l + 1), gradient);
}

template <class T>
void Network<T>::descend(const Trace<T>& trace, const Step<T>& step, T* parameters, Index part,
                         Index parts) const {
  if (trace.sparse())
    trace.sparse_input().descend(layer(0), trace.deltas(1), step, parameters, part, parts);
  // The shares rotate, as a layer's first one also holds what cannot be divided.
  for (Index l = trace.sparse(); l < depth(); ++l)
    layer(l).descend(trace.values(l), trace.deltas(l + 1), step, parameters,
                     parts == 1 ? 0 : (part + l) % parts, parts);
}

template <class T>
void Network<T>::row_gradients(const T* parameters, const Trace<T>& trace,
                               View<double> rows) const {
  for (Index l = 0; l < depth(); ++l)
    layer(l).row_gradients(parameters, trace.values(l), trace.deltas(l + 1), rows);
}

template class Network<float>;
template class Network<double>;

}  // namespace ncfast
