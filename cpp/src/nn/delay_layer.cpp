// With the steps of a sequence laid end to end, the taps of a step are consecutive values. The rows
// of the left factor then simply overlap, and a convolution is one product with no shifted copies.
// Dilated taps have to be copied together.
#include "nn/dense_layer.hpp"
#include "nn/sequence_layers.hpp"

namespace ncfast {
namespace {

// Leaves out the padding, but may write up to a line beyond the end.
template <class T>
void lay_end_to_end(View<const T> rows, T* line) {
  for (Index i = 0; i < rows.rows; ++i) copy_lines(rows.row(i), rows.cols, line + i * rows.cols);
}

template <class T>
class DelayLayer final : public Layer<T> {
 public:
  using Layer<T>::inputs;
  using Layer<T>::units;
  using Layer<T>::weights;

  DelayLayer(const LayerSite<T>& site, Index delay, Index dilation, Activation activation)
      : Layer<T>(site.inputs, site.units),
        delay_(delay),
        dilation_(dilation),
        on_taps_(site.parameters, site.name("weight"), site.name("bias"), (delay + 1) * inputs,
                 units, activation) {
    weights = on_taps_.weights;
    this->biases = on_taps_.biases;
    if (!site.lowest) to_inputs_ = site.transposes.add({}, (delay + 1) * units, inputs, false);
  }

  // The last inputs going forward, and the first deltas going back.
  Index state_size() const override {
    return padded<T>(reach() * (to_inputs_.rows > 0 ? std::max(inputs, units) : inputs));
  }
  Index trace_size() const override {
    return (dilation_ > 1 ? weights.rows : inputs) + 3 * padded<T>(units);
  }

  void initialise(T* parameters, Random& random, std::optional<double> range) const override {
    draw_uniform(weights.in(parameters), range.value_or(range_for_fan(double(weights.rows))),
                 random);
  }

  // The oldest tap comes first. An input is the newest tap of its own step, so the order reverses.
  void transpose(const T* parameters, T* transposes) const override {
    for (Index tap = 0; tap <= delay_ && to_inputs_.rows > 0; ++tap)
      kernels<ProductKernels<T>>().transpose(
          weights.in(parameters).slice({(delay_ - tap) * inputs, inputs}),
          to_inputs_.in(transposes).slice({tap * units, units}));
  }

  LayerTrace<T> forward(const T* parameters, const Window& window, View<T> x, View<T> state,
                        Workspace& scratch) const override {
    const Index steps = window.steps, held = reach() * inputs;
    T* const line = scratch.take<T>(held + steps * inputs + line_size<T>);
    std::copy_n(state.data, held, line);
    lay_end_to_end<T>(x, line + held);
    std::copy_n(line + steps * inputs, held, state.data);
    return on_taps_.forward(parameters, window, taps(line, steps, inputs, scratch), {}, scratch);
  }

  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, Workspace& scratch) const override {
    const View<T> deltas = errors.outputs;
    on_taps_.backward(back, window, trace, {deltas, {}, {}, errors.norms}, scratch);
    if (to_inputs_.rows == 0) return;

    const Index steps = window.steps, held = reach() * units;
    T* const line = scratch.take<T>(steps * units + held + line_size<T>);
    lay_end_to_end<T>(deltas, line);
    std::copy_n(errors.carried.data, held, line + steps * units);
    std::copy_n(line, held, errors.carried.data);
    Product<T>(taps(line, steps, units, scratch), to_inputs_.in(back.transposes), errors.inputs)
        .run();
  }

 private:
  Index reach() const { return delay_ * dilation_; }

  // A row of taps for each step, from a line of `width` values a step.
  View<T> taps(T* line, Index steps, Index width, Workspace& scratch) const {
    const Index count = (delay_ + 1) * width;
    if (dilation_ == 1) return {line, steps, count, width};
    const View<T> rows = scratch.matrix<T>(steps, count + line_size<T>).columns({0, count});
    for (Index t = 0; t < steps; ++t)
      for (Index tap = 0; tap <= delay_; ++tap)
        copy_lines(line + (t + tap * dilation_) * width, width, &rows(t, tap * width));
    return rows;
  }

  Index delay_, dilation_;
  DenseLayer<T> on_taps_;
  Segment to_inputs_;
};

}  // namespace

template <class T>
LayerPointer<T> make_delay_layer(const LayerSite<T>& site, Index delay, Index dilation,
                                 Activation activation) {
  return std::make_shared<DelayLayer<T>>(site, delay, dilation, activation);
}

template LayerPointer<float> make_delay_layer(const LayerSite<float>&, Index, Index, Activation);
template LayerPointer<double> make_delay_layer(const LayerSite<double>&, Index, Index, Activation);

}  // namespace ncfast
