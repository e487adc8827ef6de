// A NARX model's weights in the user's units, and committees as one network.
#pragma once

#include "models/narx/narx_state.hpp"

namespace ncfast {

/// From the user's units to the network's. Series that are measured by their windows have none.
struct NetworkScaling {
  Scaling inputs, outputs;
};

NetworkScaling network_scaling(const NarxStructure& structure, const DelayLines& delays,
                               const Scaling& channels);

template <class T>
NarxWeights raw_weights(const NarxState<T>& state, const Scaling& channels);

/// The inverse of `raw_weights`.
template <class T>
void set_raw_weights(NarxState<T>& state, const Scaling& channels, NarxWeights weights);

/// Whether two models predict in the same units, so that `average` can join them.
bool can_average(const NarxStructure& a, const NarxStructure& b);

/// The model whose prediction is the mean of those of the `members`, which have at most one hidden
/// layer: it has all their lags and all their hidden units.
template <class T>
NarxState<T> average(const std::vector<const NarxState<T>*>& members, const Scaling& channels);

}  // namespace ncfast
