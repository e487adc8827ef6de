#include "nn/dense_layer.hpp"

#include "base/blocks.hpp"

namespace ncfast {

template <class T>
DenseLayer<T>::DenseLayer(Layout<T>& layout, std::string weights_name, std::string biases_name,
                          Index n_inputs, Index n_units, Activation f, double rate)
    : RowLayer<T>(n_inputs, n_units, f) {
  this->weights = layout.add(std::move(weights_name), n_inputs, n_units, true, rate);
  this->biases = layout.add(std::move(biases_name), 1, n_units, false, rate);
}

template <class T>
void DenseLayer<T>::add_transpose(Layout<T>& transposes) {
  to_inputs_ = transposes.add({}, this->units, this->inputs, false);
}

template <class T>
void DenseLayer<T>::transpose(const T* parameters, T* transposes) const {
  if (to_inputs_.rows > 0)
    kernels<ProductKernels<T>>().transpose(this->weights.in(parameters), to_inputs_.in(transposes));
}

template <class T>
void DenseLayer<T>::backward(const Backward<T>& back, const Window& window,
                             const LayerTrace<T>& trace, const LayerErrors<T>& errors,
                             Workspace& scratch) const {
  if (to_inputs_.rows == 0) return RowLayer<T>::backward(back, window, trace, errors, scratch);
  RowLayer<T>::backward(back, window, trace, {errors.outputs, {}, {}, errors.norms}, scratch);
  Product<T>(errors.outputs, to_inputs_.in(back.transposes), errors.inputs).run();
}

template <class T>
void DenseLayer<T>::initialise(T* parameters, Random& random, std::optional<double> range) const {
  const double bound = range.value_or(std::sqrt(6 / double(this->inputs + this->units)));
  draw_uniform(this->weights.in(parameters), bound, random);
  draw_uniform(this->biases.in(parameters), bound, random);
}

template <class T>
void DenseLayer<T>::compute(const T* parameters, const View<T>& x, Activation f,
                            const View<T>& y) const {
  Product<T>(x, this->weights.in(parameters), y)
      .plus_row(parameters + this->biases.offset)
      .activate(f)
      .run();
}

template <class T>
void DenseLayer<T>::input_deltas(const T* parameters, const View<T>&, const View<T>& deltas,
                                 const Slope<T>& slope, const View<T>& out) const {
  Product<T> errors(deltas, this->weights.in(parameters), out);
  slope.fuse_into(errors);
  errors.transpose_b().run();
}

template <class T>
void DenseLayer<T>::add_gradient(const T*, const View<T>& x, const View<T>& deltas,
                                 T* gradient) const {
  const View<T> by_weights = this->weights.in(gradient);
  if (this->units == 1) {  // A column fills the lanes only when it is found as a row.
    Workspace& scratch = thread_scratch();
    const Workspace::Frame frame(scratch);
    const View<T> row = scratch.matrix<T>(1, by_weights.rows);
    Product<T>(transposed(deltas), x, row).run();
    for (Index i = 0; i < by_weights.rows; ++i) by_weights(i, 0) += row(0, i);
  } else {
    Product<T>(transposed(x), deltas, by_weights).accumulate().run();
  }
  Product<T>(ones<T>(), deltas, this->biases.in(gradient)).accumulate().run();
}

template <class T>
void DenseLayer<T>::descend(const View<T>& x, const View<T>& deltas, const Step<T>& step,
                            T* parameters, Index part, Index parts) const {
  const Range mine = parts == 1 ? Range{0, this->inputs} : share_of(this->inputs, parts, part, 2);
  if (mine.count > 0)
    Product<T>(transposed(x.columns(mine)), deltas, this->weights.in(parameters).slice(mine))
        .update(step.rule_for(this->weights))
        .run();
  if (part == 0)
    Product<T>(ones<T>(), deltas, this->biases.in(parameters))
        .update(step.rule_for(this->biases))
        .run();
}

// The biases follow the weights, so together they are the outer product of (x, 1) and delta.
template <class T>
void DenseLayer<T>::row_gradients(const T*, const View<T>& x, const View<T>& deltas,
                                  View<double> rows) const {
  kernels<UnitKernels<T>>().outer_rows(
      x, deltas, rows.columns({this->weights.packed_offset, (this->inputs + 1) * this->units}));
}

template class DenseLayer<float>;
template class DenseLayer<double>;

}  // namespace ncfast
