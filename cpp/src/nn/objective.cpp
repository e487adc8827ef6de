#include "nn/objective.hpp"

#include <algorithm>
#include <numeric>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "data/inputs.hpp"
#include "train/output_slopes.hpp"

namespace ncfast {

bool takes_lazy_steps(const Dataset& data) {
  constexpr Index least_inputs = 1000;
  constexpr double most_filled_share = 0.05;
  if (data.x.cols < least_inputs || !data.inputs) return false;
  const std::vector<double> shares = filled_shares(data.inputs->seen.all(), data.scaling());
  return std::accumulate(shares.begin(), shares.end(), 0.0) <=
         most_filled_share * double(data.x.cols);
}

template <class T>
NetworkObjective<T>::NetworkObjective(const Network<T>& network, const Layout<T>& layout,
                                      const Scaling& input, const Scaling& targets, Dataset data,
                                      OutputLoss<T> loss, TrainingNoise noise, bool validation)
    : Objective<T>(layout, data.samples, 3 * network.work_per_row()),
      network_(network),
      input_(input),
      targets_(targets),
      data_(std::move(data)),
      loss_(loss),
      noise_(noise),
      x_name_(validation ? "X_val" : "X"),
      y_name_(validation ? "y_val" : "y") {
  if (!network.takes_sparse_rows() || noise.inputs > 0 || data_.samples.remote()) return;
  if (!validation && takes_lazy_steps(data_))
    filled_shares_ = filled_shares(data_.inputs->seen.all(), input);
  sparse_ = stays_sparse(data_.x, input);
  if (sparse_) this->work_per_sample_ = 3 * network.work_per_row(product_share(data_.x, input));
}

template <class T>
[[gnu::always_inline]] inline Trace<T> NetworkObjective<T>::start_trace(const Selection& rows,
                                                                        Purpose purpose, bool lazy,
                                                                        Workspace& scratch) const {
  if (!sparse_ && !lazy) return network_.trace(rows.count, purpose, scratch);
  const SparseInput<T> input{
      gather_nonzeros<T>(data_.x, rows, input_, scratch, Missing::refuse, x_name_),
      lazy ? filled_shares_.data() : nullptr};
  return network_.trace(input, purpose, scratch);
}

// Inlined for the sake of online learning, where a step is only a few hundred nanoseconds.
template <class T>
[[gnu::always_inline]] inline void NetworkObjective<T>::propagate(const T* parameters,
                                                                  const Selection& rows,
                                                                  const Trace<T>& trace,
                                                                  std::uint64_t noise,
                                                                  T* losses) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  if (!trace.sparse()) gather(data_.x, rows, input_, trace.input(), Missing::refuse, x_name_);
  const View<T> targets = scratch.matrix<T>(rows.count, targets_.size());
  if (data_.classes.size() > 0 && !data_.classes.multilabel)
    gather_one_hot(data_.y, rows, targets, T(targets_.apply(0, 0)), T(targets_.apply(1, 0)));
  else
    gather(data_.y, rows, targets_, targets, Missing::refuse, y_name_);

  if (noise != 0 && noise_.inputs > 0)
    kernels<UnitKernels<T>>().jitter(T(noise_.inputs), noise, rows, trace.input());
  network_.forward(parameters, trace, Dropout{noise != 0 ? noise_.dropout : 0, noise, rows});
  loss_(trace.output(), targets, gather_weights<T>(data_.samples, rows, scratch), losses);
}

template <class T>
double NetworkObjective<T>::accumulate(const T* parameters, Selection batch, T* gradient,
                                       std::uint64_t noise) const {
  double loss = 0;
  const Index size = block_rows(this->work_per_sample() / 3);
  walk_blocks({0, batch.count}, size, [&](Range block, Workspace& scratch) {
    const Trace<T> trace =
        start_trace(batch.slice(block), noise_.purpose(gradient, noise), false, scratch);
    T* losses = scratch.take<T>(block.count);
    propagate(parameters, batch.slice(block), trace, noise, losses);
    loss = std::accumulate(losses, losses + block.count, loss);
    if (!gradient) return;
    network_.backward(parameters, trace);
    network_.add_gradient(parameters, trace, gradient);
  });
  return loss;
}

// Threads share out the rows to find the deltas, and then the weights to move them. Neither split
// changes the order of any sum.
template <class T>
double NetworkObjective<T>::descend(T* parameters, Selection batch, const Step<T>& step) const {
  const double work = this->work_per_sample() * double(batch.count);
  const bool lazy = !filled_shares_.empty();
  if (!lazy && (batch.count > 512 || work > 1.2e10))
    return Objective<T>::descend(parameters, batch, step);
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Trace<T> trace = start_trace(batch, noise_.purpose(true, step.noise), lazy, scratch);
  T* losses = scratch.take<T>(batch.count);
  const bool slow = work > 1e9;
  // Every step sends the weights from core to core, which only a large enough batch repays.
  const Index threads = batch.count < 32 ? 1 : threads_for(work / 8);
  if (threads == 1) {
    prefetch(data_.x, step.next);
    prefetch(data_.y, step.next);
    propagate(parameters, batch, trace, step.noise, losses);
    if (slow) check_interrupt();
    network_.backward(parameters, trace);
    if (slow) check_interrupt();
    network_.descend(trace, step, parameters);
  } else {
    const auto find_deltas = [&](Range rows) {
      propagate(parameters, batch.slice(rows), trace.slice(rows), step.noise, losses + rows.first);
      if (slow) check_interrupt();
      network_.backward(parameters, trace.slice(rows));
      if (slow) check_interrupt();
    };
    const Index parts = std::min(threads, batch.count / 8);
    parallel_for(parts, work,
                 [&](Index part) { find_deltas(share_of(batch.count, parts, part, 2)); });
    parallel_for(threads, work,
                 [&](Index part) { network_.descend(trace, step, parameters, part, threads); });
  }
  return std::accumulate(losses, losses + batch.count, 0.0);
}

template <class T>
void NetworkObjective<T>::jacobian(const T* parameters, Selection batch, View<double> rows) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Trace<T> trace = network_.trace(batch.count, Purpose::training, scratch);
  gather(data_.x, batch, input_, trace.input());
  network_.forward(parameters, trace);
  const OutputSlopes<T> slopes(loss_.criterion.output, trace.output(), scratch);
  const T* weights = gather_weights<T>(data_.samples, batch, scratch);
  for (Index k = 0; k < jacobian_rows(); ++k) {
    slopes.curvature_root(loss_.criterion.loss, k, weights, trace.output());
    network_.backward(parameters, trace);
    network_.row_gradients(parameters, trace, rows.slice({k * batch.count, batch.count}));
  }
}

template class NetworkObjective<float>;
template class NetworkObjective<double>;

}  // namespace ncfast
