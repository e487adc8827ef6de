// The one interface of all layers. A layer knows where its weights lie in a flat parameter vector,
// but holds no values. All views are padded.
#pragma once

#include <cmath>
#include <cstring>
#include <ncfast/activation.hpp>
#include <optional>

#include "base/random.hpp"
#include "kernels/units.hpp"
#include "nn/window.hpp"
#include "train/objective.hpp"

namespace ncfast {

/// What a forward pass leaves for the way back. Only `outputs` means anything outside the layer.
template <class T>
struct LayerTrace {
  View<T> outputs, inputs, kept;
};

/// Errors, the loss's derivatives, on their way through one layer.
template <class T>
struct LayerErrors {
  View<T> outputs;  ///< Given, with zeros as padding; may be overwritten.
  View<T> inputs;   ///< To be found, unless it has no columns.
  View<T> carried;  ///< Shaped as the state. Comes from the next window and goes to the one before.
  T* norms;         ///< Unless null, gets the norm of each row's deltas.
};

/// What the way back reads and writes, beside the errors.
template <class T>
struct Backward {
  const T* parameters;
  const T* transposes;
  T* gradient;
};

/// Turns the rows of a window into outputs, and may keep a state from one window to the next.
template <class T>
class Layer {
 public:
  Layer(Index n_inputs, Index n_units) : inputs(n_inputs), units(n_units) {}
  virtual ~Layer() = default;

  /// Values of state for each sequence, in whole lines.
  virtual Index state_size() const { return 0; }
  /// Values in the trace for each step, roughly.
  virtual Index trace_size() const { return 0; }
  /// Draws starting weights: uniform in [-range, range], or else by the layer's own rule.
  virtual void initialise(T* /*parameters*/, Random&, std::optional<double> /*range*/) const {}
  /// Lays out the weights that `backward` reads at every step.
  virtual void transpose(const T* /*parameters*/, T* /*transposes*/) const {}

  /// Moves `state`, which has a row for each span, to the end of the window.
  virtual LayerTrace<T> forward(const T* parameters, const Window& window, View<T> x, View<T> state,
                                Workspace& scratch) const = 0;
  /// Finds the inputs' errors, and adds to the gradient.
  virtual void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>& trace,
                        const LayerErrors<T>& errors, Workspace& scratch) const = 0;

  const Index inputs, units;
  /// The weights on the inputs and the biases that follow them, if the layer has any.
  Segment weights, biases;
};

/// f'(net input) for a block of units: the factor from their errors to their deltas.
template <class T>
struct Slope {
  Activation activation = Activation::identity;
  View<const T> outputs = {};
  View<const T> kept = {};  ///< The slopes themselves, where they do not follow from the outputs.

  void multiply(View<T> errors) const;
  /// The same, as the epilogue of the product that gives the errors.
  void fuse_into(Product<T>& errors) const {
    if (kept.data)
      errors.times_each(kept);
    else if (activation != Activation::identity)
      errors.times_slope(activation, outputs);
  }
};

/// A layer that takes each row on its own, and so serves tables as well as sequences. Its way back
/// comes in separate steps, so that threads can share out first the rows and then the weights.
/// `deltas` are the loss's derivatives by its net inputs.
template <class T>
class RowLayer : public Layer<T> {
 public:
  /// Throws unless `f` works on each unit alone.
  RowLayer(Index n_inputs, Index n_units, Activation f);

  /// y = f(net inputs), for `f` either the layer's activation or the identity.
  virtual void compute(const T* parameters, const View<T>& x, Activation f,
                       const View<T>& y) const = 0;
  /// The deltas of the layer below, whose units have this `slope`.
  virtual void input_deltas(const T* parameters, const View<T>& x, const View<T>& deltas,
                            const Slope<T>& slope, const View<T>& out) const = 0;
  virtual void add_gradient(const T* parameters, const View<T>& x, const View<T>& deltas,
                            T* gradient) const = 0;
  /// Applies a step to share `part` of `parts` of the weights.
  virtual void descend(const View<T>& x, const View<T>& deltas, const Step<T>& step, T* parameters,
                       Index part, Index parts) const = 0;
  /// Writes each row's own gradient to its row of `rows`, in this layer's packed columns.
  virtual void row_gradients(const T* parameters, const View<T>& x, const View<T>& deltas,
                             View<double> rows) const = 0;

  /// The outputs and, unless `slopes` is empty, their slopes.
  void activate(const T* parameters, const View<T>& x, const View<T>& y,
                const View<T>& slopes) const {
    compute(parameters, x, slopes.data ? Activation::identity : activation, y);
    if (slopes.data) kernels<UnitKernels<T>>().activate_with_slopes(activation, y, slopes);
  }

  Index trace_size() const final { return 2 * padded<T>(this->units); }
  LayerTrace<T> forward(const T* parameters, const Window& window, View<T> x, View<T> state,
                        Workspace& scratch) const final;
  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, Workspace& scratch) const override;

  const Activation activation;
  const bool keeps_slopes;  ///< Whether they do not follow from the outputs.
};

/// Copies `count` values and the rest of their last line.
template <class T>
void copy_lines(const T* from, Index count, T* to) {
  for (Index j = 0; j < count; j += line_size<T>) std::memcpy(to + j, from + j, line_bytes);
}

template <class T>
void draw_uniform(View<T> weights, double range, Random& random) {
  for (Index i = 0; i < weights.rows; ++i)
    for (Index j = 0; j < weights.cols; ++j) weights(i, j) = T(random.uniform(-range, range));
}

/// The range of uniform weights whose variance is 1 / `fan`.
inline double range_for_fan(double fan) { return std::sqrt(3 / fan); }

/// In double, as the squares of vanishing errors underflow long before the errors do.
template <class T>
void write_norms(View<T> deltas, T* norms) {
  for (Index i = 0; i < deltas.rows; ++i) {
    double squares = 0;
    for (Index j = 0; j < deltas.cols; ++j) squares += double(deltas(i, j)) * deltas(i, j);
    norms[i] = T(std::sqrt(squares));
  }
}

extern template struct Slope<float>;
extern template struct Slope<double>;
extern template class RowLayer<float>;
extern template class RowLayer<double>;

}  // namespace ncfast
