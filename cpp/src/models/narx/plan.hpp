// Every automatic choice of a NARX fit, as pure functions of the options and a summary of the data.
#pragma once

#include <ncfast/narx.hpp>

#include "train/trainer.hpp"

namespace ncfast {

/// The orders among which Akaike's criterion chooses, where the lags are left open.
struct LagOrders {
  Index least, most;
};

/// For recordings of `steps` in all, of which the middle one has `median_length`.
LagOrders plan_lags(Index steps, Index median_length, Index channels);

/// The steps that least squares reads, for a linear model of so many inputs.
Index least_squares_steps(Index inputs);

/// Trial fits on early steps, scored on later ones, which choose the weight decay.
struct BacktestPlan {
  /// Each fold validates on this share of the steps that are left: the last two quarters.
  double last_share = 1.0 / 4, earlier_share = 1.0 / 3;
  Index least_validation_steps = 10;  ///< Fewer cannot tell two models apart.
  /// A trial reads at most this many steps, or `steps_per_weight`, to stay cheaper than the fit.
  Index most_steps = 2000, steps_per_weight = 4;
  Index max_iter = 0;
  /// Decays, as multiples of the gradient that noise alone gives. The first leaves only the linear
  /// path; the others lie closer together where the choice matters most.
  double linear_decay = 100;
  std::vector<double> decays{0.3, 0.1, 0.03, 3e-3, 1e-4, 1e-6};
  double margin = 0.5;          ///< A win must exceed this multiple of what luck could give.
  double earlier_slack = 1.01;  ///< The earlier fold may be a draw, but no loss.
  double give_up = 1.5;         ///< After so much worse a loss, weaker decays only over-fit more.
};

/// Free runs from a few starts, which show whether the trained model is unstable.
struct StabilityTest {
  Index starts = 256, horizon = 50;
  double tolerated = 100;  ///< Times the linear model's loss: only a true runaway gets so far.
};

struct NarxPlan {
  NarxStructure structure;
  SolverDefaults solver;
  /// The hidden units' outgoing weights start this small, so training starts at the linear model.
  double outgoing_gain = 0.1;
  std::optional<BacktestPlan> backtest;  ///< Empty if the decay is settled.
  std::optional<StabilityTest> stability;
};

/// Completes a `structure` whose channels and lags are settled, for so many predictable `steps`. A
/// warm start keeps the `fitted` structure, and throws if the options ask for another; it also
/// keeps `fitted_alpha`.
NarxPlan plan_narx(const NarxOptions& options, NarxStructure structure, Index steps,
                   const NarxStructure* fitted, double fitted_alpha);

}  // namespace ncfast
