// The automatic choices of a mixture of experts, as pure functions of its options and data's shape.
#pragma once

#include "models/experts/state.hpp"
#include "train/trainer.hpp"

namespace ncfast {

/// In scaled units, unless trials show that the experts are quieter.
constexpr double usual_noise_prior = 0.1;

/// Throws on options that do not apply to experts.
ExpertsShape plan_shape(const ExpertsOptions& options, Index inputs, Index outputs,
                        bool classifies);

bool trains_by_em(const ExpertsOptions& options, const ExpertsShape& shape);

struct ExpertsPlan {
  SolverDefaults defaults;
  Limits em_limits;
  /// Linear networks start nearly flat, so that the drawn rows decide how the experts differ.
  double linear_range = 0;
  /// Of a linear gate that starts by dividing the inputs, per squared distance.
  double gate_sharpness = 0;
  /// In scaled units: an expert that starts at an outlier must still win some rows.
  double farthest_start = 3;
};

ExpertsPlan plan_experts(const ExpertsShape& shape, double work_per_pass);

}  // namespace ncfast
