// From options and data to a trained network.
#pragma once

#include "models/sequence/data.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {

struct SequenceFit {
  const SequenceOptions& options;
  NamedLayers layers;
  TargetsPer targets;
  const SequenceData& data;
  const SequenceData* validation;  ///< The user's own, or null.
  const Labels& classes;           ///< Empty for a regressor.
  Start start;
};

/// Fits a new state, or a copy of `previous`.
template <class T>
SequenceState<T> train_sequences(const SequenceFit& fit, const SequenceState<T>* previous,
                                 Scaling& input, Report& report);

}  // namespace ncfast
