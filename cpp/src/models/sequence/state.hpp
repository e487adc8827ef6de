// A fitted recurrent or time-delay network. Its inputs' scaling is the model's.
#pragma once

#include "data/folding.hpp"
#include "data/running_moments.hpp"
#include "models/sequence/stack.hpp"
#include "train/names.hpp"
#include "train/parameters.hpp"

namespace ncfast {

inline const Names cell_names{"elman", "gru", "lstm"};
inline const Names pooling_names{"mean", "last"};
inline const Names targets_names{"sequence", "step"};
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
  /// Turns the output units' net inputs, in place, into probabilities or raw targets.
  void to_predictions(View<T> net) const;

  Weights raw_weights(const Scaling& input) const;
  void set_raw_weights(const Weights& weights, const Scaling& input);
  /// The layers that absorb a change of scaling, with their biases last.
  View<T> first_layer() { return with_biases(parameters[stack.first().weights]); }
  View<T> read_out() { return with_biases(parameters[stack.read_out().weights]); }

  void write(Record& record) const;
  static SequenceState read(const Record& record, Index n_features, bool recurrent);
};

/// The entries of a model file that give the structure.
void write_structure(const SequenceStructure& structure, Record& record);

extern template struct SequenceState<float>;
extern template struct SequenceState<double>;

}  // namespace ncfast
