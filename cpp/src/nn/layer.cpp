#include "nn/layer.hpp"

#include "base/errors.hpp"

namespace ncfast {

template <class T>
void Slope<T>::multiply(View<T> errors) const {
  if (kept.data) {
    for (Index i = 0; i < errors.rows; ++i)
      for (Index j = 0; j < errors.cols; ++j) errors(i, j) *= kept(i, j);
  } else if (activation != Activation::identity) {
    kernels<UnitKernels<T>>().times_slope(activation, outputs, errors);
  }
}

template <class T>
RowLayer<T>::RowLayer(Index n_inputs, Index n_units, Activation f)
    : Layer<T>(n_inputs, n_units),
      activation(f),
      keeps_slopes(!has_trait(f, ActivationInfo::slope_from_output)) {
  require(has_trait(f, ActivationInfo::hidden), "this activation cannot serve a hidden layer");
}

template <class T>
LayerTrace<T> RowLayer<T>::forward(const T* parameters, const Window&, View<T> x, View<T>,
                                   Workspace& scratch) const {
  const auto take = [&] { return scratch.matrix<T>(x.rows, this->units); };
  const LayerTrace<T> trace{take(), x, keeps_slopes ? take() : View<T>{}};
  activate(parameters, x, trace.outputs, trace.kept);
  return trace;
}

template <class T>
void RowLayer<T>::backward(const Backward<T>& back, const Window&, const LayerTrace<T>& trace,
                           const LayerErrors<T>& errors, Workspace&) const {
  const View<T> deltas = errors.outputs;
  Slope<T>{activation, trace.outputs, trace.kept}.multiply(deltas);
  add_gradient(back.parameters, trace.inputs, deltas, back.gradient);
  if (errors.norms) write_norms(deltas, errors.norms);
  if (errors.inputs.cols > 0)
    input_deltas(back.parameters, trace.inputs, deltas, {}, errors.inputs);
}

template struct Slope<float>;
template struct Slope<double>;
template class RowLayer<float>;
template class RowLayer<double>;

}  // namespace ncfast
