#include "models/narx/narx_backtest.hpp"

#include <algorithm>
#include <cmath>

#include "models/narx/narx_linear.hpp"
#include "models/narx/narx_objective.hpp"

namespace ncfast {
namespace {

Samples some_steps(const std::vector<Range>& stretches, Index most) {
  const Samples steps = steps_of(stretches);
  Random fixed;
  return steps.subset(draw_rows(steps, most, fixed));
}

// A fit on early steps, scored on the block that follows them.
template <class T>
class Backtest {
 public:
  /// Cuts the last `share` off `stretches` as that block.
  Backtest(const NarxState<T>& state, const Array<T>& tape, std::vector<Range>& stretches,
           double share, const NarxOptions& options, const NarxPlan& plan)
      : state_(state),
        plan_(plan),
        validation_(bounded(tape, cut_ends(stretches, share), options)),
        training_(bounded(tape, stretches, options)),
        linear_(fit_linear(state, tape, training_.samples())) {}

  double validation_steps() const { return double(validation_.samples().size()); }

  double noise_gradient() const { return ncfast::noise_gradient(state_, linear_, training_); }

  double loss(const NarxOptions& trial) const {
    SolverDefaults defaults = plan_.solver;
    defaults.max_iter = plan_.backtest->max_iter;
    const auto start = [&](Parameters<T>& p) {
      state_.initialise(linear_, trial.init_range, T(plan_.outgoing_gain), p);
    };
    Parameters<T> parameters = state_.parameters;
    Report report;
    minimise({training_, nullptr, start}, trial, defaults, Start::fresh, parameters, report);
    return validation_.mean_loss(parameters.data());
  }

 private:
  NarxObjective<T> bounded(const Array<T>& tape, const std::vector<Range>& stretches,
                           const NarxOptions& options) const {
    const Index most = std::max(plan_.backtest->most_steps, plan_.backtest->steps_per_weight *
                                                                state_.parameters.layout.count());
    return {state_, tape, stretches, some_steps(stretches, most), options};
  }

  const NarxState<T>& state_;
  const NarxPlan& plan_;
  NarxObjective<T> validation_, training_;
  Array<double> linear_;
};

}  // namespace

template <class T>
double noise_gradient(const NarxState<T>& state, const Array<double>& least_squares,
                      const Objective<T>& training) {
  Parameters<T> p = state.parameters;
  state.initialise(least_squares, {}, T(0), p);
  return std::sqrt(2 * training.mean_loss(p.data()) * double(training.samples().size()));
}

// Tries ever weaker weight decay, from so much that only the linear path is left. A value must
// clearly beat that linear model over the last two quarters of the time, and lose in neither. The
// evidence would also credit patterns that do not last, such as the bends in a trend or a random
// walk.
template <class T>
double choose_alpha(const NarxState<T>& state, const Array<T>& tape, std::vector<Range> stretches,
                    NarxOptions trial, const NarxPlan& plan) {
  const BacktestPlan& rules = *plan.backtest;
  const Backtest<T> last(state, tape, stretches, rules.last_share, trial, plan);
  const Backtest<T> earlier(state, tape, stretches, rules.earlier_share, trial, plan);
  const double noise = last.noise_gradient(),
               linear_alpha = std::max(rules.linear_decay * noise, 1.0);
  if (earlier.validation_steps() < double(rules.least_validation_steps)) return linear_alpha;
  trial.max_iter = trial.n_init = std::nullopt;
  trial.callback = nullptr;
  if (trial.max_time) *trial.max_time /= 2.0 * double(rules.decays.size() + 1);

  trial.alpha = linear_alpha;
  const double linear_last = last.loss(trial), linear_earlier = earlier.loss(trial);
  // A win may be luck on few validation steps, or owed to a linear model with few steps for a
  // weight.
  const double crowding = double(state.linear.rows + 1) / double(count_steps(stretches));
  const double margin = rules.margin * (1 / std::sqrt(last.validation_steps()) + crowding);
  double best = linear_alpha, lowest = linear_last;
  for (const double factor : rules.decays) {
    trial.alpha = factor * noise;
    const double loss = last.loss(trial);
    if (loss < (1 - margin) * lowest) {
      const double ratio = earlier.loss(trial) / linear_earlier;
      if (ratio < rules.earlier_slack && (ratio + loss / linear_last) / 2 < 1 - margin) {
        lowest = loss;
        best = *trial.alpha;
      }
    }
    if (loss > rules.give_up * lowest) break;
  }
  return best;
}

template <class T>
bool runs_away(const NarxState<T>& state, const Array<T>& tape, const std::vector<Range>& stretches,
               const Array<double>& least_squares, const StabilityTest& test) {
  constexpr std::uint64_t noise_seed = 1;
  Parameters<T> linear = state.parameters;
  state.initialise(least_squares, {}, T(0), linear);
  const Samples starts = some_steps(stretches, test.starts);
  NarxOptions trial;
  const auto loss = [&](const Parameters<T>& p) {
    const NarxObjective<T> runs(state, tape, stretches, starts, trial);
    return runs.sum(p.data(), starts.rows(), false, noise_seed).back();
  };
  trial.input_noise =
      std::sqrt(2 * loss(linear) / double(starts.size() * state.structure.n_series));
  trial.horizon = test.horizon;
  return !(loss(state.parameters) <= test.tolerated * loss(linear));
}

template double noise_gradient(const NarxState<float>&, const Array<double>&,
                               const Objective<float>&);
template double noise_gradient(const NarxState<double>&, const Array<double>&,
                               const Objective<double>&);
template bool runs_away(const NarxState<float>&, const Array<float>&, const std::vector<Range>&,
                        const Array<double>&, const StabilityTest&);
template bool runs_away(const NarxState<double>&, const Array<double>&, const std::vector<Range>&,
                        const Array<double>&, const StabilityTest&);
template double choose_alpha(const NarxState<float>&, const Array<float>&, std::vector<Range>,
                             NarxOptions, const NarxPlan&);
template double choose_alpha(const NarxState<double>&, const Array<double>&, std::vector<Range>,
                             NarxOptions, const NarxPlan&);

}  // namespace ncfast
