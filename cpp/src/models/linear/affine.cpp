#include "models/linear/affine.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/folding.hpp"
#include "kernels/product.hpp"

namespace ncfast {

template <class T>
bool Affine<T>::finite() const {
  return std::all_of(weights_.row(0), weights_.row(inputs()) + units(),
                     [](T weight) { return std::isfinite(weight); });
}

template <class T>
View<T> Affine<T>::apply(View<const T> x, Workspace& scratch) const {
  const View<T> net = scratch.matrix<T>(x.rows, units());
  Product<T>(x, weights_.view().slice({0, inputs()}), net).plus_row(weights_.row(inputs())).run();
  return net;
}

template <class T>
View<T> Affine<T>::apply(const SparseView<T>& x, Workspace& scratch) const {
  const View<T> net = scratch.matrix<T>(x.rows, units());
  kernels<SparseKernels<T>>().multiply(x, weights_.view(), weights_.row(inputs()), net);
  return net;
}

template <class T>
LinearMap Affine<T>::in_raw_units(const Scaling& input) const {
  Array<double> layer(weights_.view());
  change_inputs(layer.view(), input, Scaling(inputs()));
  LinearMap map{Array<double>(units(), inputs()), Array<double>(units())};
  for (Index unit = 0; unit < units(); ++unit) {
    map.intercept[unit] = layer(inputs(), unit);
    for (Index i = 0; i < inputs(); ++i) map.coef(unit, i) = layer(i, unit);
  }
  return map;
}

template <class T>
void Affine<T>::write(Record& record, std::string_view name) const {
  record.set_array(join(name, "_weights"), weights_.view().slice({0, inputs()}));
  record.set_array(join(name, "_bias"), weights_.view().slice({inputs(), 1}), {units()});
}

template <class T>
Affine<T> Affine<T>::read(const Record& record, std::string_view name, Index inputs, Index units) {
  const Array<T> weights = record.array<T>(join(name, "_weights"), {inputs, units});
  require(!weights.empty(), "'", name, "_weights' must not be empty");
  const std::vector<T> bias = record.vector<T>(join(name, "_bias"), weights.cols());
  Affine layer;
  layer.weights_ = PaddedMatrix<T>(weights.rows() + 1, weights.cols());
  copy(weights.view(), layer.weights_.view().slice({0, weights.rows()}));
  std::copy(bias.begin(), bias.end(), layer.weights_.row(weights.rows()));
  return layer;
}

template class Affine<float>;
template class Affine<double>;

}  // namespace ncfast
