// Expectation-maximisation for a mixture of experts.
#pragma once

#include "models/experts/objective.hpp"
#include "train/fit.hpp"

namespace ncfast {

/// Trains `parameters` from their present values, with the weight decay in their `choices`, and
/// adds to `report`. `validation`, unless null, turns on early stopping.
template <class T>
void train_by_em(const ExpertsObjective<T>& training, const Objective<T>* validation,
                 Driver& driver, Parameters<T>& parameters, double& damping, Report& report);

}  // namespace ncfast
