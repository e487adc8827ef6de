// A table's shape does not tell how noisy it is, so an MLP's open options are chosen by trials.
#pragma once

#include <ncfast/mlp.hpp>

#include "models/common/trials.hpp"

namespace ncfast {

/// False if the options leave nothing to try.
bool plan_mlp_trials(const MlpOptions& options, const Dataset& data, TrialPlan& plan);

template <class T>
Settlement<T> search_mlp(const MlpOptions& options, Trials<T>& trials);

}  // namespace ncfast
