#include "nn/custom_layer.hpp"

#include "base/parallel.hpp"

namespace ncfast {
namespace {

// The user's code knows nothing of padding, so all that it writes to is cleared first.
template <class T>
class AdaptedLayer final : public RowLayer<T> {
 public:
  using Layer<T>::weights;

  AdaptedLayer(std::shared_ptr<const LayerFunctions<T>> functions, Index n_inputs, Index n_units,
               Segment own)
      : RowLayer<T>(n_inputs, n_units, Activation::identity), functions_(std::move(functions)) {
    weights = own;
  }

  void initialise(T* parameters, Random& random, std::optional<double> range) const override {
    const double fan = double(this->inputs + this->units) / 2;
    draw_uniform(weights.in(parameters), range.value_or(range_for_fan(fan)), random);
    functions_->initialise_views(weights.in(parameters));
  }

  void compute(const T* parameters, const View<T>& x, Activation, const View<T>& y) const override {
    clear(y);
    functions_->forward_views(weights.in(parameters), x, y);
  }

  void input_deltas(const T* parameters, const View<T>& x, const View<T>& deltas,
                    const Slope<T>& slope, const View<T>& out) const override {
    clear(out);
    functions_->backward_views(weights.in(parameters), x, deltas, out);
    slope.multiply(out);
  }

  void add_gradient(const T* parameters, const View<T>& x, const View<T>& deltas,
                    T* gradient) const override {
    if (weights.rows > 0)
      functions_->add_gradient_views(weights.in(parameters), x, deltas, weights.in(gradient));
  }

  void descend(const View<T>& x, const View<T>& deltas, const Step<T>& step, T* parameters,
               Index part, Index) const override {
    if (part > 0 || weights.rows == 0) return;
    const Workspace::Frame frame(thread_scratch());
    kernels<ProductKernels<T>>().update(step.rule_for(weights), gradient_of(parameters, x, deltas),
                                        weights.in(parameters));
  }

  void row_gradients(const T* parameters, const View<T>& x, const View<T>& deltas,
                     View<double> rows) const override {
    for (Index i = 0; i < x.rows && weights.rows > 0; ++i) {
      const Workspace::Frame frame(thread_scratch());
      copy(gradient_of(parameters, x.slice({i, 1}), deltas.slice({i, 1})),
           weights.in_packed(rows.row(i)));
    }
  }

 private:
  View<T> gradient_of(const T* parameters, View<T> x, View<T> deltas) const {
    const View<T> gradient = thread_scratch().matrix<T>(weights.rows, weights.cols);
    clear(gradient);
    functions_->add_gradient_views(weights.in(parameters), x, deltas, gradient);
    return gradient;
  }

  std::shared_ptr<const LayerFunctions<T>> functions_;
};

}  // namespace

template <class T>
std::shared_ptr<const RowLayer<T>> adapt_layer(std::shared_ptr<const LayerFunctions<T>> functions,
                                               Index inputs, Layout<T>& layout, std::string name) {
  const LayerShape shape = functions->shape(inputs);
  Segment own;
  if (shape.weight_rows > 0 && shape.weight_cols > 0)
    own = layout.add(std::move(name), shape.weight_rows, shape.weight_cols, shape.decays);
  return std::make_shared<AdaptedLayer<T>>(std::move(functions), inputs, shape.outputs, own);
}

template std::shared_ptr<const RowLayer<float>> adapt_layer(
    std::shared_ptr<const LayerFunctions<float>>, Index, Layout<float>&, std::string);
template std::shared_ptr<const RowLayer<double>> adapt_layer(
    std::shared_ptr<const LayerFunctions<double>>, Index, Layout<double>&, std::string);

}  // namespace ncfast
