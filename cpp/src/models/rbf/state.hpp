// A fitted RBF network, and the two stages that make one.
#pragma once

#include <ncfast/activation.hpp>
#include <ncfast/rbf.hpp>

#include "io/fields.hpp"
#include "models/rbf/points.hpp"

namespace ncfast {

inline constexpr Names rbf_kernel_names{"gaussian"sv, "multiquadric"sv, "inverse_multiquadric"sv,
                                        "thin_plate"sv};
inline constexpr Names rbf_center_names{"kmeans"sv, "random"sv, "ols"sv, "em"sv, "all"sv};
inline constexpr Names rbf_width_names{"shared"sv, "per_center"sv, "per_input"sv};
inline constexpr Names rbf_penalty_names{"kernel"sv, "weights"sv};

struct RbfState {
  rbf::Basis basis;
  PaddedMatrix<double> coef;  ///< (basis.size(), outputs), for scaled targets or logits.
  Scaling targets;
  RbfChoices choices;
  double logit_scale = 1;        ///< The factor by which a classifier's weights were calibrated.
  std::uint64_t split_seed = 0;  ///< So that a warm start holds out the same rows.
  Record settled = {};           ///< The options that were left open, before any fine-tuning.
};

/// Under the names that files and Python know them by.
void write_choices(const RbfChoices& choices, Record& record);

namespace rbf {

struct SolvedNetwork {
  RbfState state;
  double loss;  ///< Half the mean squared error.
};

/// Chooses the units and solves for the output weights.
SolvedNetwork build_network(const RbfOptions& options, const Problem& problem, Random random);

/// Trains all parameters of `state` by their gradient. `validation` may have no samples.
void fine_tune(const RbfOptions& options, const Problem& training, const Problem& validation,
               Start start, RbfState& state, Report& report);

/// The output units of a network.
inline Activation output_activation(bool classifies, Index outputs) {
  return !classifies    ? Activation::identity
         : outputs == 1 ? Activation::logistic
                        : Activation::softmax;
}

}  // namespace rbf
}  // namespace ncfast
