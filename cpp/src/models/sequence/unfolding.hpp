// Runs a group of spans through a network, and their errors back through time.
#pragma once

#include "base/parallel.hpp"
#include "models/sequence/data.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {

struct InputNoise {
  double spread = 0;
  std::uint64_t seed = 0;  ///< 0 for no noise.
};

/// Works on the calling thread, a window at a time, so memory does not follow a span's length.
/// Keeps references to its arguments.
template <class T>
class Unfolding {
 public:
  Unfolding(const SequenceState<T>& model, const T* parameters, const Scaling& input,
            const SequenceData& data, InputNoise noise = {})
      : model_(model),
        stack_(model.stack),
        parameters_(parameters),
        input_(input),
        data_(data),
        noise_(noise) {}

  using Visit = FunctionRef<void(const Window&, const LayerTrace<T>*)>;

  /// Puts the spans of the group, a row for each, in the state in which they start.
  void start(Group group, View<T> state) const;
  View<T> start(Group group) const;

  /// Runs the group from its start, and shows `visit` each window.
  void follow(Group group, Traces traces, Visit visit) const;
  /// The same, and calls `visit(row of y, span, the read-out's inputs)` for each counted answer.
  void each_features(Group group, FunctionRef<void(Index, Index, const T*)> visit) const;
  /// Writes to the rows of `out` that belong to the group's sequences or counted steps.
  void predict(Group group, View<T> out) const;
  /// Only moves `state` to the spans' ends.
  void advance(Group group, View<T> state) const;
  /// The weighted loss of spans that start in `state`, which moves to their ends.
  double loss(Group group, View<T> state) const;
  /// The same, and adds its exact gradient. `norms` is as for `Stack::backward`.
  double learn(Group group, View<T> state, const Backward<T>& back, View<T> norms = {}) const;

 private:
  const LayerTrace<T>* run(const Window& window, View<T> state, Traces traces) const;
  void sweep(Group group, Range steps, View<T> state, Traces traces, Visit visit) const;
  /// Calls `body(row of the read-out, row of y, span)` for each counted answer in a window.
  template <class Body>
  void for_answers(const Window& window, Body body) const;
  /// The weighted loss of a window, whose net inputs become deltas.
  double window_loss(const Window& window, View<T> net) const;

  const SequenceState<T>& model_;
  const Stack<T>& stack_;
  const T* parameters_;
  const Scaling& input_;
  const SequenceData& data_;
  InputNoise noise_;
  Workspace& scratch_ = thread_scratch();
};

/// Calls `body(group, place)` on even groups of sorted spans; `place` is the group's among them.
/// Rewinds this thread's scratch between groups.
void for_groups(Group spans, Index widest, FunctionRef<void(Group, Range)> body);

/// The same for all `spans`, which are sorted, on several threads.
void for_groups_in_parallel(Group spans, Index widest, double work,
                            FunctionRef<void(Group, Range)> body);

extern template class Unfolding<float>;
extern template class Unfolding<double>;

}  // namespace ncfast
