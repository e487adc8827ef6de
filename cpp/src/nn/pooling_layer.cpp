// From the steps of each span to one row. The summary so far is the layer's state, and going back
// the summary's errors are carried to all earlier windows.
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "nn/sequence_layers.hpp"

namespace ncfast {
namespace {

template <class T>
class PoolingLayer : public Layer<T> {
 public:
  explicit PoolingLayer(Index n_units) : Layer<T>(n_units, n_units) {}

  void backward(const Backward<T>&, const Window& window, const LayerTrace<T>&,
                const LayerErrors<T>& errors, Workspace&) const final {
    const View<T> summary = errors.carried.columns({0, this->units});
    if (window.is_last()) copy(errors.outputs, summary);
    std::fill_n(errors.inputs.data, errors.inputs.rows * errors.inputs.stride, T(0));
    for (Index i = 0; i < window.width; ++i) spread(window, i, summary.row(i), errors.inputs);
  }

 private:
  /// Writes the errors of the steps of span `i`, given those of its summary.
  virtual void spread(const Window& window, Index i, const T* summary, View<T> steps) const = 0;
};

template <class T>
class LastStep final : public PoolingLayer<T> {
 public:
  using PoolingLayer<T>::PoolingLayer;

  Index state_size() const override { return padded<T>(this->units); }

  LayerTrace<T> forward(const T*, const Window& window, View<T> x, View<T> state,
                        Workspace&) const override {
    for (Index i = 0; i < window.width; ++i)
      copy_lines(x.row(window.last_row(i)), x.cols, state.row(i));
    return {state.slice({0, window.group.count}).columns({0, x.cols}), x, {}};
  }

 private:
  void spread(const Window& window, Index i, const T* summary, View<T> steps) const override {
    if (window.ends(i)) copy_lines(summary, steps.cols, steps.row(window.last_row(i)));
  }
};

// The state holds the bytes of sums in double, as a long span would lose its last steps in float.
template <class T>
class MeanOfSteps final : public PoolingLayer<T> {
 public:
  using PoolingLayer<T>::PoolingLayer;

  Index state_size() const override { return padded<double>(this->units) * 8 / Index{sizeof(T)}; }

  LayerTrace<T> forward(const T*, const Window& window, View<T> x, View<T> state,
                        Workspace& scratch) const override {
    const View<T> means = scratch.matrix<T>(window.group.count, x.cols);
    VectorMap<double> sums = map(scratch.take<double>(x.cols), x.cols);
    for (Index i = 0; i < means.rows; ++i) {
      std::memcpy(sums.data(), state.row(i), x.cols * sizeof(double));
      for (Index t = 0, steps = i < window.width ? window.lengths[i] : 0; t < steps; ++t)
        sums += map(x.row(window.starts[t] + i), x.cols).template cast<double>();
      std::memcpy(state.row(i), sums.data(), x.cols * sizeof(double));
      map(means.row(i), x.cols) = (share(window, i) * sums).template cast<T>();
    }
    return {means, x, {}};
  }

 private:
  static double share(const Window& window, Index i) { return 1 / double(window.group[i].steps); }

  void spread(const Window& window, Index i, const T* summary, View<T> steps) const override {
    T* const first = steps.row(i);
    const T factor = T(share(window, i));
    for (Index j = 0; j < steps.cols; ++j) first[j] = factor * summary[j];
    for (Index t = 1; t < window.lengths[i]; ++t)
      copy_lines(first, steps.cols, steps.row(window.starts[t] + i));
  }
};

}  // namespace

template <class T>
LayerPointer<T> make_pooling_layer(Index units, Pooling pooling) {
  switch (pooling) {
    case Pooling::mean: return std::make_shared<MeanOfSteps<T>>(units);
    case Pooling::last: return std::make_shared<LastStep<T>>(units);
  }
  refuse("unknown pooling");
}

template LayerPointer<float> make_pooling_layer(Index, Pooling);
template LayerPointer<double> make_pooling_layer(Index, Pooling);

}  // namespace ncfast
