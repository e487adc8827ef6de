#include "models/sequence/unfolding.hpp"

#include <numeric>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "kernels/units.hpp"

namespace ncfast {
namespace {

// Traces that nothing reads again should stay in the cache. Those for the way back may be larger,
// because every window but the last must be run twice.
constexpr Index passing_bytes = 1 << 18, kept_bytes = 1 << 24;

}  // namespace

void for_groups(Group spans, Index widest, FunctionRef<void(Group, Range)> body) {
  const Index groups = divide_up(spans.count, widest);
  for (Index g = 0; g < groups; ++g) {
    const Workspace::Frame frame(thread_scratch());
    const Range place = share_of(spans.count, groups, g);
    body({spans.spans + place.first, place.count}, place);
  }
}

template <class T>
const LayerTrace<T>* Unfolding<T>::run(const Window& window, View<T> state) const {
  check_interrupt();
  const View<T> inputs = gather<T>(data_.x.steps(), window.selection(), input_, scratch_);
  if (noise_.seed != 0 && noise_.spread > 0)
    kernels<UnitKernels<T>>().jitter(T(noise_.spread), noise_.seed, window.selection(), inputs);
  return stack_.forward(parameters_, window, inputs, state, scratch_);
}

template <class T>
void Unfolding<T>::sweep(Group group, Range steps, View<T> state, Visit visit) const {
  const Index size = stack_.window_steps(group.count, passing_bytes);
  for (Index first = steps.first; first < steps.end(); first += size) {
    const Workspace::Frame frame(scratch_);
    const Window window(group, {first, std::min(size, steps.end() - first)}, scratch_);
    visit(window, top(run(window, state)));
  }
}

template <class T>
void Unfolding<T>::advance(Group group, View<T> state) const {
  sweep(group, {0, group[0].steps}, state, [](const Window&, View<const T>) {});
}

template <class T>
View<double> Unfolding<T>::empty_pool(Group group) const {
  const View<double> pooled = scratch_.matrix<double>(group.count, stack_.top_size());
  clear(pooled);
  return pooled;
}

template <class T>
View<T> Unfolding<T>::summarise(Group group, View<T> state) const {
  const View<double> pooled = empty_pool(group);
  sweep(group, {0, group[0].steps}, state,
        [&](const Window& window, View<const T> outputs) { stack_.pool(window, outputs, pooled); });
  return stack_.summary(group, pooled, scratch_);
}

template <class T>
void Unfolding<T>::answer(Group group, View<T> out) const {
  const auto respond = [&](View<const T> features) {
    const View<T> net = stack_.read_out(parameters_, features, scratch_);
    model_.respond(net);
    return net;
  };
  const View<T> state = stack_.rest(group.count, scratch_);
  if (!stack_.per_step()) {
    const View<T> answers = respond(summarise(group, state));
    for (Index i = 0; i < group.count; ++i)
      copy(answers.slice({i, 1}), out.slice({group[i].sequence, 1}));
    return;
  }
  sweep(group, {0, group[0].steps}, state, [&](const Window& window, View<const T> outputs) {
    const View<T> answers = respond(outputs);
    window.each_row([&](Index row, Index i, Index t) {
      if (t >= group[i].skipped)
        copy(answers.slice({row, 1}), out.slice({window.table_rows[row], 1}));
    });
  });
}

template <class T>
auto Unfolding<T>::judge(View<const T> features, Selection target_rows, const T* weights) const
    -> Judged {
  const View<T> net = stack_.read_out(parameters_, features, scratch_);
  const View<T> targets = scratch_.matrix<T>(net.rows, net.cols);
  Criterion criterion;
  if (model_.classifies()) {
    criterion = {Activation::softmax, Loss::log_loss};
    gather_one_hot(data_.y, target_rows, targets);
  } else {
    gather(data_.y, target_rows, model_.targets, targets, Missing::refuse, "y");
  }
  T* const losses = scratch_.take<T>(net.rows);
  kernels<UnitKernels<T>>().loss_and_deltas(criterion, net, targets, weights, losses);
  return {std::accumulate(losses, losses + net.rows, 0.0), net};
}

template <class T>
auto Unfolding<T>::judge_steps(Group group, const Window& window, View<const T> outputs) const
    -> Judged {
  T* const weights = scratch_.take<T>(window.size());
  window.each_row([&](Index row, Index i, Index t) {
    weights[row] = t < group[i].skipped ? T(0) : T(group[i].weight);
  });
  return judge(outputs, window.selection(), weights);
}

template <class T>
auto Unfolding<T>::judge_sequences(Group group, View<const T> summary) const -> Judged {
  T* const weights = scratch_.take<T>(group.count);
  RowId* const sequences = scratch_.take<RowId>(group.count);
  for (Index i = 0; i < group.count; ++i) {
    weights[i] = T(group[i].weight);
    sequences[i] = RowId(group[i].sequence);
  }
  return judge(summary, {sequences, group.count}, weights);
}

template <class T>
double Unfolding<T>::loss(Group group, View<T> state) const {
  if (!stack_.per_step()) return judge_sequences(group, summarise(group, state)).loss;
  double total = 0;
  sweep(group, {0, group[0].steps}, state, [&](const Window& window, View<const T> outputs) {
    total += judge_steps(group, window, outputs).loss;
  });
  return total;
}

// Going forward, only the state at the start of each window is kept. Going back, a window is run
// again from that state, so the gradient is exact however long the spans are.
template <class T>
double Unfolding<T>::learn(Group group, View<T> state, const Backward<T>& back) const {
  if (group[0].steps == 0) return 0;
  const Index size = stack_.window_steps(group.count, kept_bytes);
  const Index last = divide_up(group[0].steps, size) - 1;
  const View<T> checkpoints = scratch_.matrix<T>(last * group.count, state.cols);
  const auto checkpoint = [&](Index w) {
    return checkpoints.slice({w * group.count, group.count});
  };
  const View<double> pooled = stack_.per_step() ? View<double>{} : empty_pool(group);
  for (Index w = 0; w < last; ++w) {
    copy(state, checkpoint(w));
    sweep(group, {w * size, size}, state, [&](const Window& window, View<const T> outputs) {
      if (!stack_.per_step()) stack_.pool(window, outputs, pooled);
    });
  }

  const View<T> carried = stack_.rest(group.count, scratch_);
  const View<T> summary_errors = scratch_.matrix<T>(pooled.rows, stack_.top_size());
  double total = 0;
  const auto read_back = [&](View<const T> features, const Judged& judged) {
    total += judged.loss;
    return stack_.read_out_back(back, features, judged.deltas, scratch_);
  };
  for (Index w = last; w >= 0; --w) {
    const Workspace::Frame frame(scratch_);
    const Window window(group, {w * size, size}, scratch_);
    const LayerTrace<T>* traces = run(window, w == last ? state : checkpoint(w));
    if (!stack_.per_step() && w == last) {
      stack_.pool(window, top(traces), pooled);
      const View<T> summary = stack_.summary(group, pooled, scratch_);
      copy(read_back(summary, judge_sequences(group, summary)), summary_errors);
    }
    const View<T> errors = stack_.per_step()
                               ? read_back(top(traces), judge_steps(group, window, top(traces)))
                               : stack_.unpool(group, window, summary_errors, scratch_);
    stack_.backward(back, window, traces, errors, carried, scratch_);
  }
  return total;
}

template class Unfolding<float>;
template class Unfolding<double>;

}  // namespace ncfast
