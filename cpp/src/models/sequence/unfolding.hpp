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

  /// Writes to the rows of `out` that belong to the group's sequences or counted steps.
  void predict(Group group, View<T> out) const;
  /// Only moves `state` to the spans' ends.
  void advance(Group group, View<T> state) const;
  /// The weighted loss of spans that start in `state`, which moves to their ends.
  double loss(Group group, View<T> state) const;
  /// The same, and adds its exact gradient. `norms` is as for `Stack::backward`.
  double learn(Group group, View<T> state, const Backward<T>& back, View<T> norms = {}) const;

 private:
  using Visit = FunctionRef<void(const Window&, View<T>)>;

  const LayerTrace<T>* run(const Window& window, View<T> state) const;
  /// Shows `visit` the output units' net inputs in each window of `steps`.
  void sweep(Group group, Range steps, View<T> state, Visit visit) const;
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

extern template class Unfolding<float>;
extern template class Unfolding<double>;

}  // namespace ncfast
