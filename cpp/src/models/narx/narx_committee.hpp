// From the best candidates of a search to one model.
#pragma once

#include "models/narx/narx_trials.hpp"

namespace ncfast {

/// Trains the `finalists`, which come best first and reach back at most `reach`, on all of `tape`,
/// and averages those that go well together. Empty if they all run away.
template <class T>
std::optional<NarxState<T>> form_committee(const NarxOptions& options, const SearchPlan& plan,
                                           std::vector<Candidate<T>> finalists, const Tape<T>& tape,
                                           const Scaling& channels, Index reach, Report& report);

}  // namespace ncfast
