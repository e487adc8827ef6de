// An ensemble's trials: each kind of member is settled once, and all its copies share the result.
#pragma once

#include "models/common/trials.hpp"
#include "models/ensemble/members.hpp"

namespace ncfast {

using Prototypes = std::vector<std::shared_ptr<const Model>>;

/// Whether any of the `prototypes` would make trials on `data`. If so, `plan` is the first one's.
template <class T>
bool plan_member_trials(const Prototypes& prototypes, const Dataset& data, TrialPlan& plan);

/// The option `estimator`, with each prototype as its own trials on the ensemble's rows settle it.
template <class T>
Record settle_members(const EnsembleOptions& options, const Prototypes& prototypes,
                      const Trials<T>& trials);

/// Those changes, and the encoding that the first member brings with it, for a trial.
Record with_members_encoding(Record changes);

}  // namespace ncfast
