// A fitted NARX model, in scaled units. The channels' scaling is the model's.
#pragma once

#include "models/narx/narx_tape.hpp"
#include "nn/network.hpp"
#include "train/parameters.hpp"

namespace ncfast {

template <class T>
class NarxState {
 public:
  NarxStructure structure;
  DelayLines delays;
  Network<T> network;
  /// (inputs, series). Without hidden layers, these are the network's own weights.
  Segment linear;
  Parameters<T> parameters;
  /// (up to `reach` steps, channels): the end of the last training recording.
  Array<T> last_steps;
  /// (horizons, series): the standard deviation of a forecast's error at each step, in the units of
  /// its first. Empty if it is not known.
  Array<double> spread;

  NarxState() = default;
  /// With zero weights.
  NarxState(NarxStructure shape, DelayLines lines, std::optional<std::int64_t> random_state,
            const std::vector<double>& layer_rates = {})
      : structure(std::move(shape)), delays(std::move(lines)) {
    parameters = Parameters<T>(build(layer_rates), random_state);
  }

  /// Makes `network` and `linear` from `structure`, and returns the layout of their parameters.
  Layout<T> build(const std::vector<double>& layer_rates = {}) {
    std::vector<Index> sizes = structure.hidden_layer_sizes;
    const std::vector<Activation> activations(sizes.size(), structure.activation);
    sizes.insert(sizes.begin(), structure.n_inputs());
    sizes.push_back(structure.n_series);
    Layout<T> layout;
    network = Network<T>(layout, "", sizes, activations, layer_rates);
    linear = has_hidden() ? layout.add("linear_weights", sizes.front(), sizes.back(), false)
                          : network.layer(0).weights;
    return layout;
  }

  bool has_hidden() const { return network.depth() > 1; }

  /// Starts `p` at the model that `fit_linear` gave, with the hidden units' outgoing weights times
  /// `gain`.
  void initialise(const Array<double>& least_squares, Auto<double> range, T gain,
                  Parameters<T>& p) const {
    network.initialise(p.data(), p.random, range);
    const RowLayer<T>& last = network.last();
    const View<T> outgoing = p[last.weights];
    for (Index i = 0; i < outgoing.rows; ++i)
      for (Index k = 0; k < outgoing.cols; ++k) outgoing(i, k) *= gain;
    copy(least_squares.view(), p[last.biases]);
    copy(least_squares.view().slice({1, linear.rows}), p[linear]);
  }

  /// From `trace.input()` to the predictions, in `trace.output()`.
  void forward(const T* values, const Trace<T>& trace, const Dropout& dropout = {}) const {
    network.forward(values, trace, dropout);
    if (has_hidden())
      Product<T>(trace.input(), linear.in(values), trace.output()).accumulate().run();
  }

  /// After the network's `backward`: the derivative by the inputs, along both paths.
  void input_deltas(const T* values, const Trace<T>& trace, View<T> out) const {
    network.input_deltas(values, trace, out);
    if (has_hidden())
      Product<T>(trace.output(), linear.in(values), out).transpose_b().accumulate().run();
  }

  /// (steps.count, series): the units of runs that start at these steps.
  SeriesUnit* measure(View<const T> tape, EvenSteps steps, Workspace& scratch) const {
    SeriesUnit* units = scratch.take<SeriesUnit>(steps.count * structure.n_series);
    for (Index i = 0; i < steps.count; ++i)
      delays.measure(tape, steps[i], units + i * structure.n_series);
    return units;
  }

  /// The network's pass over these steps of `tape`.
  Trace<T> pass(View<const T> tape, EvenSteps steps, const SeriesUnit* units, Purpose purpose,
                Workspace& scratch) const {
    const Trace<T> trace = network.trace(steps.count, purpose, scratch);
    for (Index i = 0; i < steps.count; ++i)
      delays.read(tape, steps[i], units + i * structure.n_series, trace.input().row(i));
    forward(parameters.data(), trace);
    return trace;
  }

  /// (steps.count, series): each of these steps of `tape`, predicted from those before it. By
  /// default each is the start of a run.
  View<T> predict(View<const T> tape, EvenSteps steps, Workspace& scratch,
                  const SeriesUnit* units = nullptr) const {
    if (!units) units = measure(tape, steps, scratch);
    const View<T> out = pass(tape, steps, units, Purpose::prediction, scratch).output();
    for (Index i = 0; i < steps.count && !delays.plain(); ++i)
      for (Index k = 0; k < out.cols; ++k)
        out(i, k) = T(delays.level(tape, steps[i], k, units + i * out.cols, out(i, k)));
    return out;
  }
};

/// Fits a new state, or a copy of `previous`, and sets the scaling of the `channels` for a new one.
template <class T>
NarxState<T> train_narx(const NarxOptions& options, const std::vector<Recording>& recordings,
                        const std::vector<Recording>& validation,
                        const std::vector<Index>& calendar, const NarxState<T>* previous,
                        Scaling& channels, Report& report);

}  // namespace ncfast
