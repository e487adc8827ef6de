// y = f(x W + b): the fully connected layer of every network.
#pragma once

#include <string>

#include "nn/layer.hpp"

namespace ncfast {

template <class T>
class DenseLayer final : public RowLayer<T> {
 public:
  /// Adds two matrices of these names to `layout`. `rate` is a factor on their learning rate.
  DenseLayer(Layout<T>& layout, std::string weights_name, std::string biases_name, Index n_inputs,
             Index n_units, Activation f, double rate = 1);

  /// By default Glorot and Bengio's range.
  void initialise(T* parameters, Random& random, std::optional<double> range) const override;
  void compute(const T* parameters, const View<T>& x, Activation f,
               const View<T>& y) const override;
  void input_deltas(const T* parameters, const View<T>& x, const View<T>& deltas,
                    const Slope<T>& slope, const View<T>& out) const override;
  void add_gradient(const T* parameters, const View<T>& x, const View<T>& deltas,
                    T* gradient) const override;
  /// Stores no gradient: the update is fused into the product.
  void descend(const View<T>& x, const View<T>& deltas, const Step<T>& step, T* parameters,
               Index part, Index parts) const override;
  void row_gradients(const T* parameters, const View<T>& x, const View<T>& deltas,
                     View<double> rows) const override;
};

extern template class DenseLayer<float>;
extern template class DenseLayer<double>;

}  // namespace ncfast
