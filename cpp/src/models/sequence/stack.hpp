// Layers over time, then pooling if a sequence has one target, then a linear read-out.
#pragma once

#include "nn/sequence_layers.hpp"

namespace ncfast {

/// Knows where its parameters lie, but does not hold them.
template <class T>
class Stack {
 public:
  Stack() = default;
  Stack(const SequenceStructure& structure, Index n_features);

  const SequenceStructure& structure() const { return structure_; }
  const Layout<T>& layout() const { return layout_; }
  const Layer<T>& first() const { return *layers_.front(); }
  const Layer<T>& read_out() const { return *layers_.back(); }
  bool per_step() const { return structure_.targets == TargetsPer::step; }
  Index hidden_layers() const { return length(structure_.hidden_sizes); }
  Index state_size() const { return state_starts_.back(); }
  /// Floating-point operations of a forward pass.
  double work_per_step() const { return 2.0 * double(layout_.count()) + 200; }
  /// The most spans in a group. Time-delay layers fill their tiles with steps instead.
  Index widest_group() const { return structure_.cell ? 24 : 1; }
  /// The steps in a window whose traces take about this much memory.
  Index window_steps(Index width, Index bytes) const;

  void initialise(T* parameters, Random& random) const;
  /// The weights as the way back reads them.
  const T* transpose(const T* parameters, Workspace& scratch) const;
  /// Zeros: the state in which spans start, or the errors that are carried into their ends.
  View<T> zero_state(Index count, Workspace& scratch) const;

  /// The trace of each layer. Moves `state` to the end of the window.
  const LayerTrace<T>* forward(const T* parameters, const Window& window, View<T> inputs,
                               View<T> state, Workspace& scratch) const;
  /// The output units' net inputs: for each step of the window or, after the last window of a
  /// group, for each span.
  View<T> output(const LayerTrace<T>* traces) const { return traces[layers_.size() - 1].outputs; }
  /// Takes the deltas that have replaced `output(traces)` down through all layers. `norms` is
  /// (table rows, hidden layers), if they are wanted.
  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>* traces,
                View<T> carried, View<T> norms, Workspace& scratch) const;

 private:
  void add(LayerPointer<T> layer);
  Range state_of(Index l) const {
    return {state_starts_[l], state_starts_[l + 1] - state_starts_[l]};
  }

  SequenceStructure structure_;
  Layout<T> layout_, transposes_;
  std::vector<LayerPointer<T>> layers_;
  std::vector<Index> state_starts_{0};
};

extern template class Stack<float>;
extern template class Stack<double>;

}  // namespace ncfast
