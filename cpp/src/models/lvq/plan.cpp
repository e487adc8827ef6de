#include "models/lvq/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "models/common/readable_inputs.hpp"

namespace ncfast {
namespace {

// The start is near a minimum, so a few passes of some 32 steps each are enough.
SolverDefaults gradient_defaults(const LvqOptions& options, Start start, double rows) {
  constexpr double steps_per_pass = 32, rows_to_learn = 2e6;
  SolverDefaults defaults;
  defaults.solver = solver_for(options, start, Solver::adam);
  defaults.alpha = 0;
  defaults.batch_size = Index(std::clamp(rows / steps_per_pass, 16.0, 512.0));
  defaults.max_iter =
      uses_minibatches(defaults.solver) ? Index(std::clamp(rows_to_learn / rows, 5.0, 30.0)) : 100;
  defaults.learning_rate = defaults.solver == Solver::sgd ? 0.1 : 0.01;
  defaults.peak_learning_rate = 2 * defaults.learning_rate;  // A cosine halves it on average.
  return defaults;
}

}  // namespace

InputPolicy plan_inputs(const LvqOptions& options) {
  InputPolicy policy = readable_inputs(options, options.standardize);
  policy.missing = Missing::allow;
  policy.center = true;                   // Distances are the same, and lose fewer digits.
  policy.follows = !options.initial_map;  // A map brings its own scaling.
  return policy;
}

// Finer borders need more rows, and in many dimensions each prototype needs more rows to place it.
std::vector<Index> wanted_counts(const LvqOptions& options, const std::vector<double>& class_sizes,
                                 Index features) {
  constexpr double features_per_row = 4, most_readable = 32;
  std::vector<Index> counts = options.prototypes_per_class.value_or(std::vector<Index>());
  if (!options.prototypes_per_class)
    for (const double size : class_sizes) {
      const double count =
          std::min(std::sqrt(size) / 2, features_per_row * size / double(features));
      counts.push_back(std::lround(std::clamp(count, 1.0, most_readable)));
    }
  if (counts.size() == 1) counts.resize(class_sizes.size(), counts[0]);
  require(counts.size() == class_sizes.size(), "prototypes_per_class has ", counts.size(),
          " counts, but there are ", class_sizes.size(), " classes");
  return counts;
}

Index matrix_rank(const LvqOptions& options, Index features, Index learnt) {
  constexpr Index affordable = 128;  // A row costs features x rank.
  const Index rank =
      options.n_components.value_or(learnt > 0 ? learnt : std::min(features, affordable));
  require(options.rule != LvqRule::gmlvq || rank <= features, "n_components must be at most the ",
          features, " feature(s) of X; got ", rank);
  require(learnt == 0 || (options.rule == LvqRule::gmlvq && rank == learnt),
          "a fit that goes on from 'gmlvq' needs the same rule and n_components");
  return rank;
}

// As for the lasso, the penalty must outweigh the noise in the gradient, which falls as the square
// root of the rows.
double plan_sparsity(const LvqOptions& options, double rows) {
  constexpr double noise = 0.8;
  return options.sparsity.value_or(noise / std::sqrt(rows));
}

LvqPlan plan_lvq(const LvqOptions& options, Start start, Index rows, Index features,
                 Index prototypes) {
  LvqPlan plan;
  if (!is_online(options.rule)) {
    plan.gradient = gradient_defaults(options, start, double(rows));
    return plan;
  }
  require(
      options.solver.value_or(Solver::sgd) == Solver::sgd && options.batch_size.value_or(1) == 1,
      "Kohonen's rules take one row at a time; solver and batch_size are for 'glvq' and 'gmlvq'");
  // Kohonen's advice: OLVQ1 may start fast, as its rates fall by themselves, and ends sooner.
  const bool optimised = options.rule == LvqRule::olvq1;
  const double steps_per_prototype = optimised ? 40 : 200;
  plan.rate = options.learning_rate_init.value_or(optimised ? 0.3 : 0.03);
  require(plan.rate <= 1, "learning_rate_init must be at most 1 for Kohonen's rules; got ",
          plan.rate);
  const double passes = steps_per_prototype * double(prototypes) / double(rows);
  const double tol = options.learning_rate == Schedule::adaptive ? 1e-4 : 0;
  plan.limits = {Index(std::clamp(passes, 4.0, 50.0)), tol, 5};
  plan.annealed =
      start != Start::partial &&
      (options.learning_rate ? options.learning_rate == Schedule::cosine : !options.warm_start);
  constexpr double spreads = 5;  // Each scaled feature adds 1 to the squared spread.
  plan.reach = spreads * spreads * double(features);
  return plan;
}

}  // namespace ncfast
