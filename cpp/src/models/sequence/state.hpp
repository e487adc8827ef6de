// A fitted recurrent or time-delay network. Its inputs' scaling is the model's.
#pragma once

#include "data/folding.hpp"
#include "data/running_moments.hpp"
#include "io/fields.hpp"
#include "models/sequence/stack.hpp"
#include "train/names.hpp"
#include "train/parameters.hpp"

namespace ncfast {

inline constexpr Names cell_names{"elman"sv, "gru"sv, "lstm"sv};
inline constexpr Names pooling_names{"mean"sv, "last"sv, "max"sv, "positive"sv};
inline constexpr Names targets_names{"sequence"sv, "step"sv};
inline const Names& delay_activation_names =
    ActivationsWith<ActivationInfo::hidden | ActivationInfo::slope_from_output>::names;

// Within these, the size of a layout cannot overflow.
constexpr Index most_layers = 100, most_units = 1 << 20, most_delay = 1 << 14;

template <class T>
struct SequenceState {
  using Weights = typename SequenceModel<T>::Weights;

  Stack<T> stack;
  Parameters<T> parameters;
  Scaling targets;  ///< Empty for a classifier.
  RunningMoments seen_inputs, seen_targets;

  bool classifies() const { return targets.size() == 0; }
  /// From the output units' net inputs, which it overwrites, to probabilities or raw targets.
  void to_predictions(const View<T>& net, View<T> out) const {
    if (!classifies()) return targets.undo(net, out);
    kernels<UnitKernels<T>>().activate(Activation::softmax, net);
    copy(net, out);
  }

  Weights raw_weights(const Scaling& input) const;
  void set_raw_weights(const Weights& weights, const Scaling& input);
  /// Keeps the network's function when its inputs, or its targets, are scaled anew.
  void rescale_inputs(const Scaling& from, const Scaling& to);
  void rescale_targets(const Scaling& to);

  /// The values in a state as users hold it: see `Stream::state`.
  Index memory_size() const;
  /// Throws unless `states` is left out, or its rows are such states.
  void check_states(const Table& states, const Scaling& input) const;
  /// Between one of those and a row of the stack's state.
  void load_state(const Table& states, Index row, const Scaling& input, T* state) const;
  Array<double> raw_state(const T* state, const Scaling& input) const;

  void write(Record& record) const;
  static SequenceState read(const Record& record, Index n_features, bool recurrent);
};

/// One name, or a list of several. `read_pooling` throws on anything else.
Value pooling_value(Pooling pooling);
Pooling read_pooling(const Value& value);

/// Throws if a delay line is longer than `most_delay`.
void require_short_lines(const SequenceStructure& structure);

/// The entries of a model file that give the structure.
void write_structure(const SequenceStructure& structure, Record& record);

extern template struct SequenceState<float>;
extern template struct SequenceState<double>;

}  // namespace ncfast
