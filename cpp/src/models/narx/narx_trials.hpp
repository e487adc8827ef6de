// The candidates of a search, and their training.
#pragma once

#include <limits>

#include "models/narx/narx_backtest.hpp"
#include "models/narx/narx_linear.hpp"
#include "models/narx/narx_objective.hpp"

namespace ncfast {

constexpr double failed = std::numeric_limits<double>::infinity();

template <class T>
struct Candidate {
  NarxState<T> state;
  double alpha = 0;  ///< For the summed loss of all its steps.
  Index horizon = 1;
  double error = failed;  ///< On the held-out runs, with a handicap for its size.
  Report report = {};
};

template <class T>
void rank_candidates(std::vector<Candidate<T>>& candidates) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.error < b.error; });
}

inline Range longest_of(const std::vector<Range>& parts) {
  return *std::max_element(parts.begin(), parts.end(),
                           [](Range a, Range b) { return a.count < b.count; });
}

/// Fits candidates to some `parts` of a tape.
template <class T>
class Trials {
 public:
  Trials(const NarxOptions& options, const Tape<T>& tape, std::vector<Range> parts)
      : options_(options), tape_(tape), parts_(std::move(parts)) {}

  /// At the least-squares solution, and with a `decay` in multiples of the gradient that noise
  /// gives. Empty if missing values leave too few steps.
  std::optional<Candidate<T>> start(const NarxStructure& shape, std::int64_t seed, double decay,
                                    Index steps) const {
    const std::vector<Range> stretches = predictable(shape, tape_, parts_);
    if (count_steps(stretches) < 2 * shape.n_inputs() || shape.n_inputs() == 0) return {};
    Candidate<T> candidate{{shape, fit_delay_lines(shape, tape_.values, stretches), seed}};
    NarxState<T>& state = candidate.state;
    const Array<double> linear = least_squares(state, stretches);
    state.initialise(linear, options_.init_range, T(NarxPlan().outgoing_gain), state.parameters);
    if (!state.has_hidden() || is_pooled_network(shape)) return candidate;
    const NarxObjective<T> objective = objective_of(candidate, stretches, steps);
    const auto read = double(objective.samples().size());
    candidate.alpha = decay * noise_gradient(state, linear, objective) *
                      std::sqrt(double(count_steps(stretches)) / read);
    return candidate;
  }

  /// Goes on training, on about so many `steps`. Leaves a candidate whose runs overflow as it is.
  void train(Candidate<T>& candidate, Index steps, Index max_iter,
             const IterativeOptions& watching = {}) const {
    NarxState<T>& state = candidate.state;
    const std::vector<Range> stretches = predictable(state.structure, tape_, parts_);
    if (!state.has_hidden() && candidate.horizon == 1)
      state.initialise(least_squares(state, stretches), {}, T(0), state.parameters);
    const NarxObjective<T> objective = objective_of(candidate, stretches, steps);
    if (!(objective.mean_loss(state.parameters.data()) < 1e20)) return;
    GradientOptions how;
    how.alpha =
        candidate.alpha * double(objective.samples().size()) / double(count_steps(stretches));
    how.callback = watching.callback;
    how.max_time = watching.max_time;
    how.tol = options_.tol;
    how.n_iter_no_change = options_.n_iter_no_change;
    SolverDefaults defaults;
    const bool small = count_weights(state.structure) <= most_trial_weights;
    defaults.solver = small ? Solver::lm : Solver::lbfgs;
    defaults.max_iter = small ? max_iter : 5 * max_iter;
    if (is_pooled_network(state.structure))
      defaults = plan_pooled_solver(objective.samples().size());
    candidate.report = {};
    minimise<T>({objective, nullptr, {}}, how, defaults, Start::warm, state.parameters,
                candidate.report);
    state.parameters.choices.alpha = candidate.alpha;
  }

  /// Without outside inputs, held-out runs are too short to show this.
  bool runs_away(const NarxState<T>& state) const {
    if (!state.has_hidden() || state.structure.n_exog > 0 || is_pooled_network(state.structure))
      return false;
    const std::vector<Range> stretches = predictable(state.structure, tape_, parts_);
    return stretches.empty() ||
           ncfast::runs_away(state, tape_.values, stretches, least_squares(state, stretches), {});
  }

 private:
  Array<double> least_squares(const NarxState<T>& state,
                              const std::vector<Range>& stretches) const {
    return fit_linear(state, tape_.values, steps_of(stretches));
  }

  // Runs that start half a horizon apart tell nearly as much as those from every step.
  NarxObjective<T> objective_of(const Candidate<T>& candidate, const std::vector<Range>& stretches,
                                Index steps) const {
    const bool pooled = is_pooled_network(candidate.state.structure);
    const Index runs =
        pooled ? pooled_runs
               : std::min(steps / candidate.state.structure.n_series, count_steps(stretches)) * 2 /
                     std::max<Index>(candidate.horizon, 2);
    std::vector<Range> starts = spread_starts(stretches, std::max<Index>(runs, 8) + runs / 64);
    for (Range& run : starts) run.count = 1;
    NarxOptions loss;
    loss.horizon = candidate.horizon;
    loss.huber_delta = pooled ? pooled_huber_delta : options_.huber_delta;
    loss.loss = candidate.state.structure.series_scaling == SeriesScaling::each ? Loss::huber
                                                                                : options_.loss;
    return {candidate.state, tape_.values, stretches, steps_of(starts), loss};
  }

  const NarxOptions& options_;
  const Tape<T>& tape_;
  std::vector<Range> parts_;
};

}  // namespace ncfast
