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

// A fit on early steps, judged on the block that follows them.
template <class T>
class Backtest {
 public:
  /// Cuts the last `share` off `stretches` as that block.
  Backtest(const NarxState<T>& state, const Array<T>& tape, std::vector<Range>& stretches,
           double share, const NarxOptions& options)
      : state_(state),
        judge_(bounded(tape, cut_ends(stretches, share), options)),
        training_(bounded(tape, stretches, options)),
        linear_(fit_linear(state.structure, tape, training_.samples())) {}

  double judged_steps() const { return double(judge_.samples().size()); }

  /// Hidden units grow when their pull on the loss exceeds alpha. Noise alone pulls about this
  /// hard.
  double pull_of_noise() const {
    Parameters<T> p = state_.parameters;
    state_.initialise(linear_, {}, p, T(0));
    return std::sqrt(2 * training_.mean_loss(p.data()) * double(training_.samples().size()));
  }

  double loss(const NarxOptions& trial, const Recipe& recipe) const {
    const auto start = [&](Parameters<T>& p) { state_.initialise(linear_, trial.init_range, p); };
    Parameters<T> parameters = state_.parameters;
    Report report;
    minimise({training_, nullptr, start}, trial, recipe, Start::fresh, parameters, report);
    return judge_.mean_loss(parameters.data());
  }

 private:
  NarxObjective<T> bounded(const Array<T>& tape, const std::vector<Range>& stretches,
                           const NarxOptions& options) const {
    const Index most = std::max<Index>(2000, 4 * state_.parameters.layout.count());
    return {state_, tape, stretches, some_steps(stretches, most), options};
  }

  const NarxState<T>& state_;
  NarxObjective<T> judge_, training_;
  Array<double> linear_;
};

}  // namespace

// Tries ever weaker weight decay, from so much that only the linear path is left. A value must
// clearly beat that linear model over the last two quarters of the time, and lose in neither. The
// evidence would also credit patterns that do not last, such as the bends in a trend or a random
// walk.
template <class T>
double choose_alpha(const NarxState<T>& state, const Array<T>& tape, std::vector<Range> stretches,
                    NarxOptions trial, Recipe recipe) {
  const Backtest<T> last(state, tape, stretches, 1.0 / 4, trial);
  const Backtest<T> earlier(state, tape, stretches, 1.0 / 3, trial);
  const double pull = last.pull_of_noise(), silencing = std::max(100 * pull, 1.0);
  if (earlier.judged_steps() < 10) return silencing;
  const std::initializer_list<double> factors{0.3, 0.1, 0.03, 3e-3, 1e-4, 1e-6};
  recipe.max_iter = recipe.max_iter * 2 / 5;
  trial.max_iter = trial.n_init = std::nullopt;
  trial.callback = nullptr;
  if (trial.max_time) *trial.max_time /= 2.0 * double(factors.size() + 1);

  trial.alpha = silencing;
  const double linear_last = last.loss(trial, recipe), linear_earlier = earlier.loss(trial, recipe);
  // A win may be luck on few judged steps, or owed to a linear model with few steps for a weight.
  const double crowding = double(state.linear.rows + 1) / double(count_steps(stretches));
  const double margin = 0.5 * (1 / std::sqrt(last.judged_steps()) + crowding);
  double best = silencing, lowest = linear_last;
  for (const double factor : factors) {
    trial.alpha = factor * pull;
    const double loss = last.loss(trial, recipe);
    if (loss < (1 - margin) * lowest) {
      const double ratio = earlier.loss(trial, recipe) / linear_earlier;
      if (ratio < 1.01 && (ratio + loss / linear_last) / 2 < 1 - margin)
        lowest = loss, best = *trial.alpha;
    }
    if (loss > 1.5 * lowest) break;
  }
  return best;
}

template <class T>
bool runs_away(const NarxState<T>& state, const Array<T>& tape, const std::vector<Range>& stretches,
               const Array<double>& least_squares) {
  constexpr std::uint64_t noise_seed = 1;
  Parameters<T> linear = state.parameters;
  state.initialise(least_squares, {}, linear, T(0));
  const Samples starts = some_steps(stretches, 256);
  NarxOptions trial;
  const auto loss = [&](const Parameters<T>& p) {
    const NarxObjective<T> runs(state, tape, stretches, starts, trial);
    return runs.sum(p.data(), starts.rows(), false, noise_seed).back();
  };
  trial.input_noise =
      std::sqrt(2 * loss(linear) / double(starts.size() * state.structure.n_series));
  trial.horizon = 50;
  return !(loss(state.parameters) <= 100 * loss(linear));
}

template bool runs_away(const NarxState<float>&, const Array<float>&, const std::vector<Range>&,
                        const Array<double>&);
template bool runs_away(const NarxState<double>&, const Array<double>&, const std::vector<Range>&,
                        const Array<double>&);
template double choose_alpha(const NarxState<float>&, const Array<float>&, std::vector<Range>,
                             NarxOptions, Recipe);
template double choose_alpha(const NarxState<double>&, const Array<double>&, std::vector<Range>,
                             NarxOptions, Recipe);

}  // namespace ncfast
