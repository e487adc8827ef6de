// Layers over time, then pooling if a sequence has one target, then a linear read-out.
#pragma once

#include "nn/sequence_layers.hpp"

namespace ncfast {

/// Whether a forward pass leaves the traces of all layers, or only the read-out's.
enum class Traces { passing, kept };

/// The read-out takes the outputs of one chain of layers or, end to end, of several side by side.
/// Knows where its parameters lie, but does not hold them.
template <class T>
class Stack {
 public:
  /// Values that a hidden layer remembers, within a row of state.
  struct Memory {
    Range place;
    bool of_inputs;  ///< Whether they are earlier steps of the data.
  };

  Stack() = default;
  Stack(const SequenceStructure& structure, Index n_features);

  const SequenceStructure& structure() const { return structure_; }
  const Layout<T>& layout() const { return layout_; }
  Index hidden_layers() const { return length(hidden_); }
  const Layer<T>& hidden(Index l) const { return *layers_[hidden_[l]]; }
  /// The first so many hidden layers read the data, and the last so many feed the read-out.
  Index chains() const { return length(chains_); }
  const Layer<T>& read_out() const { return *layers_.back(); }
  bool per_step() const { return structure_.targets == TargetsPer::step; }
  Index state_size() const { return state_starts_.back(); }
  Range hidden_state(Index l) const { return state_of(hidden_[l]); }
  const std::vector<Memory>& memories() const { return memories_; }
  /// Floating-point operations of a forward pass.
  double work_per_step() const;
  /// The most spans in a group. Time-delay layers fill their tiles with steps instead.
  Index widest_group() const { return structure_.cell ? 24 : 1; }
  /// The steps in a window of `width` spans.
  Index window_steps(Index width, Traces traces) const;

  void initialise(T* parameters, Random& random) const;
  /// The weights as the way back reads them.
  const T* transpose(const T* parameters, Workspace& scratch) const;
  /// Zeros: the state of spans at rest, or the errors that are carried into their ends.
  View<T> zero_state(Index count, Workspace& scratch) const;

  /// The trace of each layer. Moves `state` to the end of the window.
  const LayerTrace<T>* forward(const T* parameters, const Window& window, View<T> inputs,
                               View<T> state, Traces wanted, Workspace& scratch) const;
  /// The read-out's inputs and net inputs: for each step of the window or, in the last window of a
  /// group, for each span. In its other windows they have no rows.
  View<T> features(const LayerTrace<T>* traces) const { return traces[layers_.size() - 1].inputs; }
  View<T> output(const LayerTrace<T>* traces) const { return traces[layers_.size() - 1].outputs; }
  View<T> hidden_outputs(const LayerTrace<T>* kept, Index l) const {
    return kept[hidden_[l]].outputs;
  }
  /// Takes the deltas that have replaced `output(traces)` down through all layers. `norms` is
  /// (table rows, hidden layers), if they are wanted.
  void backward(const Backward<T>& back, const Window& window, const LayerTrace<T>* traces,
                View<T> carried, View<T> norms, Workspace& scratch) const;

 private:
  struct Chain {
    Range layers, features;
  };

  void add(LayerPointer<T> layer);
  void add_hidden(const LayerSite<T>& site);
  Range state_of(Index l) const {
    return {state_starts_[l], state_starts_[l + 1] - state_starts_[l]};
  }

  SequenceStructure structure_;
  Layout<T> layout_, transposes_;
  std::vector<LayerPointer<T>> layers_;
  std::vector<Chain> chains_;
  std::vector<Index> hidden_;  ///< Their places in `layers_`.
  std::vector<Index> state_starts_{0};
  std::vector<Memory> memories_;
};

extern template class Stack<float>;
extern template class Stack<double>;

}  // namespace ncfast
