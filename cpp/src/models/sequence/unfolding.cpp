#include "models/sequence/unfolding.hpp"

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "nn/loss.hpp"

namespace ncfast {

void for_groups(Group spans, Index widest, FunctionRef<void(Group, Range)> body) {
  const Index groups = divide_up(spans.count, widest);
  for (Index g = 0; g < groups; ++g) {
    const Workspace::Frame frame(thread_scratch());
    const Range place = share_of(spans.count, groups, g);
    body({spans.spans + place.first, place.count}, place);
  }
}

void for_groups_in_parallel(Group spans, Index widest, double work,
                            FunctionRef<void(Group, Range)> body) {
  const Index tasks = std::min({spans.count, 2 * divide_up(spans.count, 2 * widest), Index{256}});
  parallel_for(tasks, work, [&](Index task) {
    const Range own = share_of(spans.count, tasks, task);
    for_groups({spans.spans + own.first, own.count}, widest, [&](Group group, Range place) {
      body(group, {own.first + place.first, place.count});
    });
  });
}

// A later piece of a sequence has enough leading steps to forget the state that it starts in.
template <class T>
void Unfolding<T>::start(Group group, View<T> state) const {
  clear(state);
  const Table& given = data_.x.initial_states();
  for (Index i = 0; i < group.count && given.given(); ++i)
    model_.load_state(given, group[i].sequence, input_, state.row(i));
}

template <class T>
View<T> Unfolding<T>::start(Group group) const {
  const View<T> state = scratch_.matrix<T>(group.count, stack_.state_size());
  start(group, state);
  return state;
}

template <class T>
const LayerTrace<T>* Unfolding<T>::run(const Window& window, View<T> state, Traces traces) const {
  check_interrupt();
  const View<T> inputs = gather<T>(data_.x.steps(), window.selection(), input_, scratch_);
  if (noise_.seed != 0 && noise_.spread > 0)
    kernels<UnitKernels<T>>().jitter(T(noise_.spread), noise_.seed, window.selection(), inputs);
  return stack_.forward(parameters_, window, inputs, state, traces, scratch_);
}

template <class T>
void Unfolding<T>::sweep(Group group, Range steps, View<T> state, Traces traces,
                         Visit visit) const {
  const Index size = stack_.window_steps(group.count, traces);
  for (Index first = steps.first; first < steps.end(); first += size) {
    const Workspace::Frame frame(scratch_);
    const Window window(group, {first, std::min(size, steps.end() - first)}, scratch_);
    visit(window, run(window, state, traces));
  }
}

template <class T>
void Unfolding<T>::follow(Group group, Traces traces, Visit visit) const {
  sweep(group, {0, group[0].steps}, start(group), traces, visit);
}

template <class T>
void Unfolding<T>::advance(Group group, View<T> state) const {
  sweep(group, {0, group[0].steps}, state, Traces::passing,
        [](const Window&, const LayerTrace<T>*) {});
}

template <class T>
template <class Body>
void Unfolding<T>::for_answers(const Window& window, Body body) const {
  const Group group = window.group;
  if (stack_.per_step())
    window.each_row([&](Index row, Index i, Index t) {
      if (t >= group[i].skipped) body(row, Index{window.table_rows[row]}, i);
    });
  else if (window.is_last())
    for (Index i = 0; i < group.count; ++i) body(i, group[i].sequence, i);
}

template <class T>
void Unfolding<T>::each_features(Group group,
                                 FunctionRef<void(Index, Index, const T*)> visit) const {
  follow(group, Traces::passing, [&](const Window& window, const LayerTrace<T>* traces) {
    for_answers(window, [&](Index row, Index target, Index span) {
      visit(target, span, stack_.features(traces).row(row));
    });
  });
}

template <class T>
void Unfolding<T>::predict(Group group, View<T> out) const {
  follow(group, Traces::passing, [&](const Window& window, const LayerTrace<T>* traces) {
    const View<T> net = stack_.output(traces);
    if (net.rows > 0) model_.to_predictions(net, net);
    for_answers(window, [&](Index row, Index target, Index) {
      copy(net.slice({row, 1}), out.slice({target, 1}));
    });
  });
}

template <class T>
double Unfolding<T>::window_loss(const Window& window, View<T> net) const {
  if (net.rows == 0) return 0;
  T* const weights = scratch_.take<T>(net.rows);
  RowId* const sequences = scratch_.take<RowId>(net.rows);
  std::fill_n(weights, net.rows, T(0));
  for_answers(window, [&](Index row, Index target, Index span) {
    if (data_.present.empty() || data_.present[target] > 0)
      weights[row] = T(window.group[span].weight);
    sequences[row] = RowId(target);
  });
  const Selection rows = stack_.per_step() ? window.selection() : Selection(sequences, net.rows);
  const View<T> targets = scratch_.matrix<T>(net.rows, net.cols);
  OutputLoss<T> loss;
  if (model_.classifies()) {
    loss.criterion = {Activation::softmax, Loss::log_loss};
    gather_one_hot(data_.y, rows, targets);
  } else if (gather(data_.y, rows, model_.targets, targets,
                    stack_.per_step() ? Missing::allow : Missing::refuse, "y")) {
    for (Index i = 0; i < net.rows; ++i)  // A missing target counts as met.
      for (Index j = 0; j < net.cols; ++j)
        if (std::isnan(targets(i, j))) targets(i, j) = net(i, j);
  }
  return loss.sum(net, targets, weights, scratch_);
}

template <class T>
double Unfolding<T>::loss(Group group, View<T> state) const {
  double total = 0;
  sweep(group, {0, group[0].steps}, state, Traces::passing,
        [&](const Window& window, const LayerTrace<T>* traces) {
          total += window_loss(window, stack_.output(traces));
        });
  return total;
}

// Going forward, only the state at the start of each window is kept. Going back, a window is run
// again from that state, so the gradient is exact however long the spans are.
template <class T>
double Unfolding<T>::learn(Group group, View<T> state, const Backward<T>& back,
                           View<T> norms) const {
  if (group[0].steps == 0) return 0;
  const Index size = stack_.window_steps(group.count, Traces::kept);
  const Index last = divide_up(group[0].steps, size) - 1;
  const View<T> checkpoints = scratch_.matrix<T>(last * group.count, state.cols);
  const auto checkpoint = [&](Index w) {
    return checkpoints.slice({w * group.count, group.count});
  };
  for (Index w = 0; w < last; ++w) {
    for (Index i = 0; i < group.count; ++i)
      copy_lines(state.row(i), state.cols, checkpoint(w).row(i));
    sweep(group, {w * size, size}, state, Traces::passing,
          [](const Window&, const LayerTrace<T>*) {});
  }

  const View<T> carried = stack_.zero_state(group.count, scratch_);
  double total = 0;
  for (Index w = last; w >= 0; --w) {
    const Workspace::Frame frame(scratch_);
    const Window window(group, {w * size, size}, scratch_);
    const LayerTrace<T>* traces = run(window, w == last ? state : checkpoint(w), Traces::kept);
    total += window_loss(window, stack_.output(traces));
    stack_.backward(back, window, traces, carried, norms, scratch_);
  }
  return total;
}

template class Unfolding<float>;
template class Unfolding<double>;

}  // namespace ncfast
