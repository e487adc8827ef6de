// Every automatic choice of a NARX fit, as pure functions of the options and a summary of the data.
#pragma once

#include <ncfast/narx.hpp>

#include "train/trainer.hpp"

namespace ncfast {

/// Lengths of the recordings.
struct Lengths {
  Index steps, median, count;
  Index shortest;  ///< Among those that are not mere scraps beside the median.
};

Lengths summarise_lengths(const std::vector<Range>& recordings);

/// More training for the best candidates so far, on their own outputs.
struct SearchRound {
  Index candidates, horizon, max_iter;
};

/// Candidates are fitted to the start of each recording, and ranked by free runs over its end.
struct SearchPlan {
  double held_out_share = 0.3;
  bool holds_out = true;  ///< False if there are too few steps.
  /// Whether the search trains the model too. If not, it only chooses the lags and differences.
  bool trains = true;
  bool smooths = false;  ///< Whether the linear smoother is a candidate.
  Index most_reach = 1, most_inputs = 1;
  std::vector<Index> linear_orders, network_orders, differences;
  std::vector<SeriesScaling> scalings;
  Index hidden_units = 0;
  bool halves_hidden = false;  ///< Whether networks of half that size are tried too.
  Index pooled_lags = 0;       ///< Of the networks for many series; 0 for none.
  /// Multiples of the gradient that noise alone gives.
  std::vector<double> decays;
  /// The steps that a trial reads, and that a finalist does.
  Index trial_steps = 2000, final_steps = 6000;
  Index trial_iterations = 30, final_iterations = 40;
  std::vector<SearchRound> rounds;
  /// The length and number of the free runs.
  Index run_length = 1, runs = 1;
  // Errors are compared by their logarithms.

  /// A larger model must win by `margin`, and any other must beat the smoother by
  /// `smoother_margin`.
  /// On a chaotic series all free runs fail, so a draw will do with a win by `one_step_margin`.
  double margin = 0, smoother_margin = 0, one_step_margin = 0;
  /// A resonance looks like a season, so that must win clearly.
  double season_margin = 0;
  /// Finalists and members are within these of the best, and a member may cost `joining_slack`.
  double finalist_slack = 0.7, member_slack = 0.5, joining_slack = 0.1;
  Index finalists = 5, members = 7;
  /// New inputs are so much louder than the recorded ones. A finalist's distance from the others on
  /// them counts as an error of this weight.
  double new_input_gain = 1.2, dissent_weight = 0.5;
  double most_optimism = 3;  ///< The most that intervals are widened for having been trained on.
};

SearchPlan plan_search(const NarxOptions& options, const NarxStructure& channels,
                       const Lengths& lengths, Index longest_season, bool validates);

/// A network for many series, each at its own scale, is too large for full batches. Its loss is
/// nearly the absolute error, as a quiet window makes the next step look huge.
bool is_pooled_network(const NarxStructure& structure);
constexpr Index pooled_networks = 3, pooled_units = 64, pooled_horizon = 8, pooled_runs = 200000;
constexpr double pooled_huber_delta = 0.2;
SolverDefaults plan_pooled_solver(Index runs);

/// The most weights of a candidate network, for Levenberg-Marquardt to stay quick.
constexpr Index most_trial_weights = 450;
Index count_weights(const NarxStructure& structure);

/// The steps of a forecast whose error is measured for its interval, and the runs that do so.
struct SpreadPlan {
  Index horizon, runs;
};

SpreadPlan plan_spread(const NarxStructure& structure, const Lengths& lengths);

/// The lags 1 to n for a count, or else the list in order.
std::vector<Index> list_lags(const Lags& lags);

/// `lags` with the delays about each season.
std::vector<Index> with_seasons(std::vector<Index> lags, const std::vector<Index>& seasons);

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
