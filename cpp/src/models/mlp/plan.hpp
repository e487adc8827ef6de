// What "auto" means before any trial, and in a fit that makes none.
#pragma once

#include <ncfast/mlp.hpp>

#include "train/trainer.hpp"

namespace ncfast {

struct MlpPlan {
  MlpStructure structure;
  SolverDefaults defaults;
};

/// What a fit that goes on keeps from the earlier one.
struct EarlierMlp {
  const MlpStructure& structure;
  const SolverChoices& choices;
};

/// Settles every option. `n_codes` makes it an autoencoder. Throws on options that do not go
/// together.
MlpPlan plan_mlp(const MlpOptions& options, const Dataset& data, Start start, Index n_codes,
                 const EarlierMlp* earlier);

double count_weights(const std::vector<Index>& layer_sizes);

}  // namespace ncfast
