// Trials for the decay and the noise prior of a mixture of experts.
#pragma once

#include <ncfast/experts.hpp>

#include "models/common/trials.hpp"

namespace ncfast {

/// `chooses_noise` is for a regressor whose `noise_prior` is open.
template <class T>
Settlement<T> search_experts(const ExpertsOptions& options, bool chooses_noise, Trials<T>& trials);

}  // namespace ncfast
