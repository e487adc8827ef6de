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

  /// Makes `backward` read a transposed copy of the weights, which a step shares among its windows.
  void add_transpose(Layout<T>& transposes);
  void transpose(const T* parameters, T* transposes) const override;
  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, Workspace& scratch) const override;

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

 private:
  Segment to_inputs_;
};

extern template class DenseLayer<float>;
extern template class DenseLayer<double>;

}  // namespace ncfast
