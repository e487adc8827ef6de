// From the steps of each span to one row. The summary so far is the layer's state, and going back
// the summary's errors are carried to all earlier windows.
#include "kernels/pooling.hpp"
#include "nn/sequence_layers.hpp"

namespace ncfast {
namespace {

// A span's summary is its number of steps and then a padded row for each kind. It is in double, as
// a long span would lose its last steps in float, and the state holds its bytes.
template <class T>
class PoolingLayer final : public Layer<T> {
 public:
  using Layer<T>::inputs;

  PoolingLayer(Index n_inputs, const std::vector<Pooling>& kinds)
      : Layer<T>(n_inputs, n_inputs * length(kinds)), kinds_(kinds) {}

  // Going back, the summary is followed by the errors of the outputs.
  Index state_size() const override { return errors_start() + padded<T>(this->units); }

  LayerTrace<T> forward(const T*, const Window& window, View<T> x, View<T> state,
                        Workspace& scratch) const override {
    const View<T> pooled =
        scratch.matrix<T>(window.is_last() ? window.group.count : 0, this->units);
    double* const summary = scratch.take<double>(summary_size());
    for (Index i = 0; i < std::max(window.width, pooled.rows); ++i) {
      std::memcpy(summary, state.row(i), summary_bytes());
      if (i < window.width) summarise({x.slice({i, 0}), window.starts, window.lengths[i]}, summary);
      std::memcpy(state.row(i), summary, summary_bytes());
      for (Index k = 0; k < length(kinds_) && i < pooled.rows; ++k) {
        const double factor = share(kinds_[k], summary), *values = summary + start_of(k);
        for (Index j = 0; j < inputs; ++j) pooled(i, k * inputs + j) = T(factor * values[j]);
      }
    }
    return {pooled, x, state};
  }

  void backward(const Backward<T>&, const Window& window, const LayerTrace<T>& trace,
                const LayerErrors<T>& errors, Workspace& scratch) const override {
    for (Index i = 0; i < window.group.count && window.is_last(); ++i) {
      std::memcpy(errors.carried.row(i), trace.kept.row(i), summary_bytes());
      std::copy_n(errors.outputs.row(i), this->units, errors.carried.row(i) + errors_start());
    }
    clear(errors.inputs);
    double* const summary = scratch.take<double>(summary_size());
    for (Index i = 0; i < window.width; ++i) {
      std::memcpy(summary, errors.carried.row(i), summary_bytes());
      for (Index k = 0; k < length(kinds_); ++k) {
        T* const pooled = errors.carried.row(i) + errors_start() + k * inputs;
        const double* const values = summary + start_of(k);
        const T factor = T(share(kinds_[k], summary));
        const Index steps = window.lengths[i];
        const Index first = kinds_[k] == Pooling::positive ? steps
                            : kinds_[k] == Pooling::last   ? steps - window.ends(i)
                                                           : 0;
        for (Index t = steps - 1; t >= first; --t) {
          const T* const x = trace.inputs.row(window.starts[t] + i);
          T* const step = errors.inputs.row(window.starts[t] + i);
          if (kinds_[k] != Pooling::max)
            for (Index j = 0; j < inputs; ++j) step[j] += factor * pooled[j];
          else  // Of equal maxima, the latest takes all the error.
            for (Index j = 0; j < inputs; ++j)
              if (x[j] == T(values[j])) step[j] += std::exchange(pooled[j], T(0));
        }
      }
    }
  }

 private:
  Index start_of(Index kind) const { return line_size<double> + kind * padded<T>(inputs); }
  Index summary_size() const { return start_of(length(kinds_)); }
  std::size_t summary_bytes() const { return summary_size() * sizeof(double); }
  Index errors_start() const { return Index(summary_bytes() / sizeof(T)); }

  static double share(Pooling kind, const double* summary) {
    return includes(Pooling::mean | Pooling::positive, kind) ? 1 / summary[0] : 1;
  }

  void summarise(const PooledSteps<T>& steps, double* summary) const {
    const PoolingKernels<T>& pool = kernels<PoolingKernels<T>>();
    const T* const last = steps.values.row(steps.starts[steps.count - 1]);
    for (Index k = 0; k < length(kinds_); ++k) {
      double* const values = summary + start_of(k);
      if (kinds_[k] == Pooling::last || (kinds_[k] == Pooling::max && summary[0] == 0))
        std::copy_n(last, inputs, values);
      if (kinds_[k] == Pooling::mean) pool.add(steps, values);
      if (kinds_[k] == Pooling::max) pool.maximise(steps, values);
      if (kinds_[k] == Pooling::positive) pool.count_positive(steps, values);
    }
    summary[0] += double(steps.count);
  }

  std::vector<Pooling> kinds_;
};

}  // namespace

std::vector<Pooling> kinds_of(Pooling pooling) {
  std::vector<Pooling> kinds;
  for (const Pooling kind : {Pooling::mean, Pooling::last, Pooling::max, Pooling::positive})
    if (includes(pooling, kind)) kinds.push_back(kind);
  return kinds;
}

template <class T>
LayerPointer<T> make_pooling_layer(Index units, Pooling pooling) {
  return std::make_shared<PoolingLayer<T>>(units, kinds_of(pooling));
}

template LayerPointer<float> make_pooling_layer(Index, Pooling);
template LayerPointer<double> make_pooling_layer(Index, Pooling);

}  // namespace ncfast
