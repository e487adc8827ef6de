// What all the row-by-row rules share: passes over the rows, and the falling rate.
#pragma once

#include <ncfast/single_layer.hpp>

#include "base/function_ref.hpp"
#include "data/by_rows.hpp"
#include "data/inputs.hpp"
#include "models/linear/affine.hpp"
#include "models/linear/plan.hpp"

namespace ncfast {

/// The mean squared length of rows with these moments, after `scaling`.
double mean_squared_length(const Moments& moments, const Scaling& scaling);

/// For the data that reaches `train`. The length is that of all the rows of a stream.
LayerSummary summarise_inputs(const Dataset& data);

/// Makes units (a row each, with or without a bias) give under `to` what they gave under `from`.
template <class T>
void reexpress(View<T> weights, const Scaling& from, const Scaling& to) {
  for (Index unit = 0; unit < weights.rows; ++unit)
    for (Index i = 0; i < to.size(); ++i) {
      const double raw = weights(unit, i) / from.scale()[i];
      weights(unit, i) = T(raw * to.scale()[i]);
      if (weights.cols > to.size())
        weights(unit, to.size()) += T(raw * (to.mean()[i] - from.mean()[i]));
    }
}

/// A layer in training.
template <class T>
struct Learner {
  PaddedMatrix<T> weights;  ///< A row for each unit, ending in its bias if it has one.
  Random random{0};
  double rows_seen = 0;
  Index features = 0;
  double rate = 0;       ///< Before it falls.
  double annealing = 1;  ///< A factor on an automatic rate, until the fit converges.

  /// Starts from zero weights. Throws if they would not fit in memory.
  void allocate(const RulePlan& plan, Index inputs);
  /// Throws unless the weights have the plan's shape, and `same_rule` holds.
  void require_same(bool same_rule, const RulePlan& plan) const;

  /// One pass; returns the mean loss. `targets` scales a regressor's; `lag` is as in `RuleBatch`.
  double pass(const RulePlan& plan, const Dataset& data, const Scaling* targets = nullptr,
              View<T> lag = {});

  /// Makes passes until the loss settles; a falling rate is cut each time it seems to.
  /// `typical_loss` is that of an untrained layer. Throws if the weights diverge.
  void settle(Driver& driver, const RulePlan& plan, const Dataset& data, double typical_loss,
              FunctionRef<double()> one_pass, Report& report);

  Affine<T> layer() const { return {weights.view(), features}; }

  Record record() const;
  static Learner read(const Record& record, Index units, Index features);
};

/// `fit_best` for a `State` with a `learner`, to which each fresh run gives its own generator.
template <class State, class Train>
std::shared_ptr<const State> fit_layer(Driver& driver, bool fresh, const CommonOptions& options,
                                       State state, Report& report, Train train) {
  Random seeds = fresh ? Random::from_seed(options.random_state) : Random();
  fit_best(driver, fresh, state, report, [&](State& run, Report& history) {
    if (fresh) run.learner.random = seeds.fork();
    train(run, history);
  });
  return std::make_shared<const State>(std::move(state));
}

}  // namespace ncfast
