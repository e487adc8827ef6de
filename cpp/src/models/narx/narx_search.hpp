// Chooses a NARX model's structure by free runs over held-out steps.
#pragma once

#include "models/narx/narx_state.hpp"

namespace ncfast {

template <class T>
struct Found {
  NarxStructure structure;
  /// Empty if the options say how to train, or there are too few steps for trials.
  std::optional<NarxState<T>> trained = {};
};

/// Completes the structure `named`, which holds the channels and whatever the options name. `tape`
/// is the `recordings` under the scaling `channels`. Sets `report` if it trains the model.
template <class T>
Found<T> search_narx(const NarxOptions& options, NarxStructure named,
                     const std::vector<Recording>& recordings, const std::vector<Index>& calendar,
                     const Tape<T>& tape, const Scaling& channels, bool validates, Report& report);

}  // namespace ncfast
