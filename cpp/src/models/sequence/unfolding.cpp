#include "models/sequence/unfolding.hpp"

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "nn/loss.hpp"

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
    visit(window, stack_.output(run(window, state)));
  }
}

template <class T>
void Unfolding<T>::advance(Group group, View<T> state) const {
  sweep(group, {0, group[0].steps}, state, [](const Window&, View<T>) {});
}

template <class T>
void Unfolding<T>::predict(Group group, View<T> out) const {
  const View<T> state = stack_.zero_state(group.count, scratch_);
  sweep(group, {0, group[0].steps}, state, [&](const Window& window, View<T> net) {
    const auto write = [&](Index from, Index to) {
      copy(net.slice({from, 1}), out.slice({to, 1}));
    };
    if (stack_.per_step()) {
      model_.to_predictions(net);
      window.each_row([&](Index row, Index i, Index t) {
        if (t >= group[i].skipped) write(row, window.table_rows[row]);
      });
    } else if (window.is_last()) {
      model_.to_predictions(net);
      for (Index i = 0; i < group.count; ++i) write(i, group[i].sequence);
    }
  });
}

template <class T>
double Unfolding<T>::window_loss(const Window& window, View<T> net) const {
  const Group group = window.group;
  T* const weights = scratch_.take<T>(net.rows);
  Selection rows = window.selection();
  if (stack_.per_step()) {
    window.each_row([&](Index row, Index i, Index t) {
      weights[row] = t < group[i].skipped ? T(0) : T(group[i].weight);
    });
  } else if (window.is_last()) {
    RowId* const sequences = scratch_.take<RowId>(group.count);
    for (Index i = 0; i < group.count; ++i) {
      weights[i] = T(group[i].weight);
      sequences[i] = RowId(group[i].sequence);
    }
    rows = {sequences, group.count};
  } else {
    clear(net);
    return 0;
  }
  const View<T> targets = scratch_.matrix<T>(net.rows, net.cols);
  OutputLoss<T> loss;
  if (model_.classifies()) {
    loss.criterion = {Activation::softmax, Loss::log_loss};
    gather_one_hot(data_.y, rows, targets);
  } else {
    gather(data_.y, rows, model_.targets, targets, Missing::refuse, "y");
  }
  return loss.sum(net, targets, weights, scratch_);
}

template <class T>
double Unfolding<T>::loss(Group group, View<T> state) const {
  double total = 0;
  sweep(group, {0, group[0].steps}, state,
        [&](const Window& window, View<T> net) { total += window_loss(window, net); });
  return total;
}

// Going forward, only the state at the start of each window is kept. Going back, a window is run
// again from that state, so the gradient is exact however long the spans are.
template <class T>
double Unfolding<T>::learn(Group group, View<T> state, const Backward<T>& back,
                           View<T> norms) const {
  if (group[0].steps == 0) return 0;
  const Index size = stack_.window_steps(group.count, kept_bytes);
  const Index last = divide_up(group[0].steps, size) - 1;
  const View<T> checkpoints = scratch_.matrix<T>(last * group.count, state.cols);
  const auto checkpoint = [&](Index w) {
    return checkpoints.slice({w * group.count, group.count});
  };
  for (Index w = 0; w < last; ++w) {
    for (Index i = 0; i < group.count; ++i)
      copy_lines(state.row(i), state.cols, checkpoint(w).row(i));
    sweep(group, {w * size, size}, state, [](const Window&, View<T>) {});
  }

  const View<T> carried = stack_.zero_state(group.count, scratch_);
  double total = 0;
  for (Index w = last; w >= 0; --w) {
    const Workspace::Frame frame(scratch_);
    const Window window(group, {w * size, size}, scratch_);
    const LayerTrace<T>* traces = run(window, w == last ? state : checkpoint(w));
    total += window_loss(window, stack_.output(traces));
    stack_.backward(back, window, traces, carried, norms, scratch_);
  }
  return total;
}

template class Unfolding<float>;
template class Unfolding<double>;

}  // namespace ncfast
