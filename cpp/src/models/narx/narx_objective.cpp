#include "models/narx/narx_objective.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

// No run outlasts the longest stretch.
Index usable_horizon(Index horizon, const std::vector<Range>& stretches) {
  Index longest = 1;
  for (const Range stretch : stretches) longest = std::max(longest, stretch.count);
  return std::min(horizon, longest);
}

}  // namespace

template <class T>
NarxObjective<T>::NarxObjective(const NarxState<T>& state, const Array<T>& tape,
                                std::vector<Range> stretches, Samples starts,
                                const NarxOptions& options)
    : Objective<T>(
          state.parameters.layout, std::move(starts),
          4 * state.network.work_per_row() * double(usable_horizon(options.horizon, stretches))),
      state_(state),
      tape_(tape),
      stretches_(std::move(stretches)),
      horizon_(usable_horizon(options.horizon, stretches_)),
      loss_{{Activation::identity, options.loss, options.huber_delta}},
      noise_{options.input_noise, options.dropout} {}

template <class T>
Index NarxObjective<T>::fed_back(Index h) const {
  const std::vector<Index>& lags = state_.structure.lags;
  return (std::upper_bound(lags.begin(), lags.end(), h) - lags.begin()) * state_.structure.n_series;
}

template <class T>
typename NarxObjective<T>::Runs NarxObjective<T>::unroll(const T* parameters, Selection starts,
                                                         Purpose purpose, std::uint64_t noise,
                                                         Workspace& scratch) const {
  const DelayLines& delays = state_.delays;
  const Index rows = starts.count * horizon_, n_series = state_.structure.n_series;
  const Runs runs{starts.count, state_.network.trace(rows, purpose, scratch),
                  scratch.matrix<T>(rows, n_series), scratch.take<T>(rows)};
  const View<T> inputs = runs.trace.input(), outputs = runs.trace.output();
  clear(runs.targets);
  Index* ends = scratch.take<Index>(runs.count);
  for (Index i = 0; i < runs.count; ++i)
    ends[i] = std::partition_point(stretches_.begin(), stretches_.end(), [&](Range stretch) {
                return stretch.end() <= starts[i];
              })->end();

  SeriesUnit* units = scratch.take<SeriesUnit>(runs.count * n_series);
  for (Index i = 0; i < runs.count; ++i) delays.measure(tape_, starts[i], units + i * n_series);

  Random seeds(noise);
  for (Index h = 0; h < horizon_; ++h) {
    const Index own = fed_back(h);
    for (Index i = 0; i < runs.count; ++i) {
      // A run that has reached its end repeats its last step, with no weight.
      const Index row = h * runs.count + i, t = std::min(starts[i] + h, ends[i] - 1);
      const bool running = t == starts[i] + h;
      delays.read(tape_, t, units + i * n_series, inputs.row(row));
      for (Index j = 0; j < own && running; ++j)
        inputs(row, j) = outputs(row - delays.lag(j) * runs.count, delays.channel(j));
      for (Index k = 0; k < n_series; ++k)
        runs.targets(row, k) = T(delays.target(tape_, t, k, units + i * n_series));
      runs.weights[row] = running ? 1 / T(horizon_) : 0;
    }
    const Trace<T> step = runs.trace.slice(runs.step(h));
    if (noise != 0 && noise_.inputs > 0)
      kernels<UnitKernels<T>>().jitter(T(noise_.inputs), seeds.bits(), starts, step.input());
    state_.forward(parameters, step, {noise != 0 ? noise_.dropout : 0, seeds.bits(), starts});
  }
  return runs;
}

// Back-propagation through time: an output's delta is that of its own error, plus those of the
// later steps that it fed.
template <class T>
double NarxObjective<T>::accumulate(const T* parameters, Selection batch, T* gradient,
                                    std::uint64_t noise) const {
  const Purpose purpose = noise_.purpose(gradient, noise);
  const Index size =
      std::min(block_rows(this->work_per_sample()), std::max<Index>(8, 384 / horizon_));
  double loss = 0;
  walk_blocks({0, batch.count}, size, [&](Range block, Workspace& scratch) {
    const Runs runs = unroll(parameters, batch.slice(block), purpose, noise, scratch);
    const View<T> deltas = runs.trace.output();
    integrate(false, [&](Index later, Index earlier) {
      for (const View<T> changes : {deltas, runs.targets})
        map(changes.slice(runs.step(later))) += map(changes.slice(runs.step(earlier)));
    });
    loss = loss_.sum(deltas, runs.targets, runs.weights, scratch, loss);
    if (!gradient) return;
    integrate(true, [&](Index later, Index earlier) {
      map(deltas.slice(runs.step(earlier))) += map(deltas.slice(runs.step(later)));
    });

    const View<T> input_deltas = scratch.matrix<T>(runs.count, state_.delays.size());
    for (Index h = horizon_ - 1; h >= 0; --h) {
      const Trace<T> step = runs.trace.slice(runs.step(h));
      state_.network.backward(parameters, step);
      const Index own = fed_back(h);
      if (own > 0) state_.input_deltas(parameters, step, input_deltas);
      for (Index j = 0; j < own; ++j) {
        const View<T> earlier = deltas.slice(runs.step(h - state_.delays.lag(j)));
        for (Index i = 0; i < runs.count; ++i)
          earlier(i, state_.delays.channel(j)) += input_deltas(i, j);
      }
    }
    state_.network.add_gradient(parameters, runs.trace, gradient);
    const Range free{held_, state_.delays.size() - held_};
    if (state_.has_hidden())
      Product<T>(transposed(runs.trace.input().columns(free)), deltas,
                 state_.linear.in(gradient).slice(free))
          .accumulate()
          .run();
  });
  return loss;
}

// A shuffled batch lies all over the tape, so the next one's latest steps are fetched ahead.
template <class T>
double NarxObjective<T>::descend(T* parameters, Selection batch, const Step<T>& step) const {
  const Index span = std::min((state_.structure.reach() + 1) * tape_.cols(), 8 * line_size<T>);
  for (Index i = 0; i < step.next.count; ++i) {
    const T* const last = &tape_(step.next[i], tape_.cols() - 1);
    for (Index back = 0; back < span; back += line_size<T>) __builtin_prefetch(last - back);
    __builtin_prefetch(last + 1 - span);
  }
  return Objective<T>::descend(parameters, batch, step);
}

// Forward in time: an output's derivative is its direct one, plus those of the outputs that fed it,
// each times its slope. All live steps have one weight, so it passes through the recursion.
template <class T>
void NarxObjective<T>::jacobian(const T* parameters, Selection batch, View<double> rows) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const DelayLines& delays = state_.delays;
  const Index n_series = state_.structure.n_series;
  const Runs runs = unroll(parameters, batch, Purpose::training, 0, scratch);
  const View<T> slopes = scratch.matrix<T>(runs.count, delays.size());
  const auto rows_of = [&](Index h, Index k) { return rows.slice(runs.step(h * n_series + k)); };
  for (Index h = 0; h < horizon_; ++h)
    for (Index k = 0; k < n_series; ++k) {
      const Trace<T> step = runs.trace.slice(runs.step(h));
      const View<T> deltas = step.output(), inputs = step.input();
      const View<double> derivatives = rows_of(h, k);
      clear(deltas);
      for (Index i = 0; i < runs.count; ++i)
        deltas(i, k) = std::sqrt(runs.weights[h * runs.count + i]);
      state_.network.backward(parameters, step);
      state_.network.row_gradients(parameters, step, derivatives);
      for (Index i = 0; i < runs.count && state_.has_hidden(); ++i) {
        const View<double> by_linear = state_.linear.in_packed(derivatives.row(i));
        for (Index j = 0; j < by_linear.rows; ++j)
          for (Index c = 0; c < n_series; ++c)
            by_linear(j, c) = j < held_ ? 0 : inputs(i, j) * deltas(i, c);
      }

      const Index own = fed_back(h);
      if (own > 0) state_.input_deltas(parameters, step, slopes);
      const double unweighted = std::sqrt(double(horizon_));
      using Row = Eigen::Map<Eigen::VectorXd>;
      for (Index i = 0; i < runs.count; ++i)
        for (Index j = 0; j < own; ++j)
          Row(derivatives.row(i), rows.cols) +=
              unweighted * slopes(i, j) *
              Row(rows_of(h - delays.lag(j), delays.channel(j)).row(i), rows.cols);
    }
  integrate(false, [&](Index later, Index earlier) {
    for (Index k = 0; k < n_series; ++k)
      for (Index i = 0; i < runs.count; ++i)
        if (runs.weights[later * runs.count + i] > 0)
          map(rows_of(later, k).row(i), rows.cols) += map(rows_of(earlier, k).row(i), rows.cols);
  });
}

template class NarxObjective<float>;
template class NarxObjective<double>;

}  // namespace ncfast
