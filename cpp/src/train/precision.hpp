// When a model in double may be trained in float.
#pragma once

#include "train/trainer.hpp"

namespace ncfast {

/// Whether the options allow it, the solver's steps are far noisier than float's rounding, and the
/// scaled rows and their weights lose nothing in float. `targets` scales real targets.
bool trains_in_float(const CommonOptions& options, Solver solver, const FitRows& rows,
                     const Scaling& targets);

}  // namespace ncfast
