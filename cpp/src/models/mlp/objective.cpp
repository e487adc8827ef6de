#include "models/mlp/objective.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "data/remote.hpp"
#include "train/output_slopes.hpp"

namespace ncfast {
namespace {

template <class T>
Buffer<double> sum_part(const Part& part, const Record& arguments) {
  Dataset data = part.data;
  const MlpState<T> state = MlpState<T>::read(arguments, data.x.cols);
  if (state.structure.code_level > 0) data.y = data.x;
  const Scaling input = Scaling::read(arguments, "input", data.x.cols);
  const MlpObjective<T> objective(state, input, data, arguments.number("huber_delta"));
  const std::string& wanted = arguments.text("wanted");
  return wanted == "gram" ? objective.jacobian_gram(state.parameters.data())
                          : objective.sum_all(state.parameters.data(), wanted == "gradient");
}

template <class T>
const RemotePass mlp_pass("mlp", sum_part<T>, dtype_of<T>);

}  // namespace

template <class T>
MlpObjective<T>::MlpObjective(const MlpState<T>& state, const Scaling& input, Dataset data,
                              double huber_delta, bool validation)
    : Objective<T>(state.parameters.layout, data.samples, 3 * state.network.work_per_row()),
      state_(state),
      network_(state.network),
      input_(input),
      data_(std::move(data)),
      criterion_{state.structure.output_activation, state.structure.loss, huber_delta},
      x_name_(validation ? "X_val" : "X"),
      y_name_(validation ? "y_val" : "y") {}

template <class T>
Purpose MlpObjective<T>::purpose(bool with_gradient, std::uint64_t noise) const {
  if (noise != 0 && state_.structure.dropout > 0) return Purpose::training_with_dropout;
  return with_gradient ? Purpose::training : Purpose::prediction;
}

template <class T>
void MlpObjective<T>::propagate(const T* parameters, Selection rows, const Trace<T>& trace,
                                std::uint64_t noise, T* losses) const {
  const UnitKernels<T>& units = kernels<UnitKernels<T>>();
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  gather(data_.x, rows, input_, trace.input(), Missing::refuse, x_name_);
  const View<T> targets = scratch.matrix<T>(rows.count, state_.n_outputs());
  if (data_.classes.size() > 0 && !data_.classes.multilabel)
    gather_one_hot(data_.y, rows, targets, T(state_.targets.apply(0, 0)),
                   T(state_.targets.apply(1, 0)));
  else
    gather(data_.y, rows, state_.targets, targets, Missing::refuse, y_name_);

  if (noise != 0 && state_.structure.input_noise > 0)
    units.jitter(T(state_.structure.input_noise), noise, rows, trace.input());
  network_.forward(parameters, trace,
                   Dropout{noise != 0 ? state_.structure.dropout : 0, noise, rows});
  units.loss_and_deltas(criterion_, trace.output(), targets,
                        gather_weights<T>(data_.samples, rows, scratch), losses);
}

template <class T>
double MlpObjective<T>::accumulate(const T* parameters, Selection batch, T* gradient,
                                   std::uint64_t noise) const {
  double loss = 0;
  const Index size = block_rows(network_.work_per_row());
  walk_blocks({0, batch.count}, size, [&](Range block, Workspace& scratch) {
    const Trace<T> trace = network_.trace(block.count, purpose(gradient, noise), scratch);
    T* losses = scratch.take<T>(block.count);
    propagate(parameters, batch.slice(block), trace, noise, losses);
    loss = std::accumulate(losses, losses + block.count, loss);
    if (!gradient) return;
    network_.backward(parameters, trace);
    network_.add_gradient(trace, gradient);
  });
  return loss;
}

// Threads share out the rows to find the deltas, and then the weights to move them. Neither split
// changes the order of any sum.
template <class T>
double MlpObjective<T>::descend(T* parameters, Selection batch, const Step<T>& step) const {
  const double work = this->work_per_sample() * double(batch.count);
  if (batch.count > 512 || work > 4e9) return Objective<T>::descend(parameters, batch, step);
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Trace<T> trace = network_.trace(batch.count, purpose(true, step.noise), scratch);
  T* losses = scratch.take<T>(batch.count);
  const auto find_deltas = [&](Range rows) {
    propagate(parameters, batch.slice(rows), trace.slice(rows), step.noise, losses + rows.first);
    network_.backward(parameters, trace.slice(rows));
  };
  // Every step sends the weights from core to core, which only a large enough batch repays.
  const Index threads = batch.count < 32 ? 1 : threads_for(work / 8);
  if (threads == 1) {
    prefetch(data_.x, step.next);
    prefetch(data_.y, step.next);
    find_deltas({0, batch.count});
    network_.descend(trace, step, parameters);
  } else {
    const Index parts = std::min(threads, batch.count / 8);
    parallel_for(parts, work,
                 [&](Index part) { find_deltas(share_of(batch.count, parts, part, 2)); });
    parallel_for(threads, work,
                 [&](Index part) { network_.descend(trace, step, parameters, part, threads); });
  }
  return std::accumulate(losses, losses + batch.count, 0.0);
}

template <class T>
void MlpObjective<T>::jacobian(const T* parameters, Selection batch, View<double> rows) const {
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const Trace<T> trace = network_.trace(batch.count, Purpose::training, scratch);
  gather(data_.x, batch, input_, trace.input());
  network_.forward(parameters, trace);
  const OutputSlopes<T> slopes(criterion_.output, trace.output(), scratch);
  const T* weights = gather_weights<T>(data_.samples, batch, scratch);
  for (Index k = 0; k < state_.n_outputs(); ++k) {
    slopes.curvature_root(criterion_.loss, k, weights, trace.output());
    network_.backward(parameters, trace);
    network_.row_gradients(trace, rows.slice({k * batch.count, batch.count}));
  }
}

template <class T>
double MlpObjective<T>::score(const T* parameters) const {
  const Samples& samples = data_.samples;
  const Index outputs = state_.n_outputs();
  const bool classifies = data_.classes.size() > 0;
  const auto is_right = [&](Index row, const T* chances) {
    if (!data_.classes.multilabel)
      return data_.code(row) == (outputs == 1 ? chances[0] > T(0.5) : best_class(chances, outputs));
    for (Index j = 0; j < outputs; ++j)
      if ((chances[j] > T(0.5)) != (data_.y.at(row, j) == 1)) return false;
    return true;
  };
  // The weight of the right rows, or each target's squared error.
  const auto add_block = [&](Selection rows, Workspace& scratch, double* sums) {
    const Trace<T> trace = network_.trace(rows.count, Purpose::prediction, scratch);
    gather(data_.x, rows, input_, trace.input(), Missing::refuse, x_name_);
    network_.forward(parameters, trace);
    const View<T> answers = scratch.matrix<T>(rows.count, outputs);
    state_.respond(trace.output(), answers);
    for (Index i = 0; i < rows.count; ++i) {
      const double weight = samples.weight(rows[i]);
      if (classifies) sums[0] += weight * is_right(rows[i], answers.row(i));
      for (Index j = 0; j < outputs && !classifies; ++j)
        sums[j] += weight * std::pow(answers(i, j) - data_.y.at(rows[i], j), 2);
    }
  };
  const double work = network_.work_per_row();
  const Buffer<double> sums =
      sum_chunks(samples.size(), outputs, work, [&](Range chunk, double* sum) {
        walk_blocks(chunk, block_rows(work), [&](Range block, Workspace& scratch) {
          add_block(samples.rows().slice(block), scratch, sum);
        });
      });
  if (classifies) return sums[0] / samples.total_weight();
  const Moments moments = measure(data_.y, samples, Missing::refuse, y_name_);
  double total = 0;
  for (Index j = 0; j < outputs; ++j) {
    const double spread = moments.variance[j] * moments.weight[j];
    total += spread > 0 ? 1 - sums[j] / spread : sums[j] == 0;
  }
  return total / double(outputs);
}

template <class T>
Record MlpObjective<T>::request(const T* parameters, std::string_view wanted) const {
  MlpState<T> trial = state_;
  trial.parameters.values.assign(parameters, parameters + this->layout().size());
  Record arguments;
  trial.write(arguments);
  input_.write(arguments, "input");
  arguments.set_number("huber_delta", criterion_.huber_delta);
  arguments.set_text("wanted", wanted);
  return arguments;
}

template <class T>
Buffer<double> MlpObjective<T>::sum_all(const T* parameters, bool with_gradient) const {
  if (!data_.samples.remote()) return Objective<T>::sum_all(parameters, with_gradient);
  // A record holds only finite weights. A trial step that overflowed is rejected for its loss.
  const Index size = this->layout().size();
  if (!std::all_of(parameters, parameters + size, [](T value) { return std::isfinite(value); }))
    return Buffer<double>(size + 1, std::nan(""));
  return mlp_pass<T>.sum(data_.samples, request(parameters, with_gradient ? "gradient" : "loss"));
}

template <class T>
Buffer<double> MlpObjective<T>::jacobian_gram(const T* parameters) const {
  if (!data_.samples.remote()) return Objective<T>::jacobian_gram(parameters);
  return mlp_pass<T>.sum(data_.samples, request(parameters, "gram"));
}

template class MlpObjective<float>;
template class MlpObjective<double>;

}  // namespace ncfast
