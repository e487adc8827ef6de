// The automatic choices of LVQ, as pure functions of its options and a summary of the data.
#pragma once

#include <ncfast/lvq.hpp>
#include <vector>

#include "train/trainer.hpp"

namespace ncfast {

constexpr bool is_online(LvqRule rule) { return rule != LvqRule::glvq && rule != LvqRule::gmlvq; }

InputPolicy plan_inputs(const LvqOptions& options);

/// How many prototypes each class should have, given the amount of data seen of each.
std::vector<Index> wanted_counts(const LvqOptions& options, const std::vector<double>& class_sizes,
                                 Index features);

/// The columns of `gmlvq`'s matrix. `learnt` is that of an earlier fit, or 0.
Index matrix_rank(const LvqOptions& options, Index features, Index learnt);

/// The weight of the penalty on relevances, after so many rows in all.
double plan_sparsity(const LvqOptions& options, double rows);

/// A start need only be rough, as training follows: a few steps of k-means, on a sample of a class.
constexpr Limits start_limits{20, 1e-3};
constexpr Index start_rows(Index prototypes) { return 4096 + 64 * prototypes; }

struct LvqPlan {
  SolverDefaults gradient;  ///< For `glvq` and `gmlvq`.

  // For Kohonen's rules.
  Limits limits;
  double rate = 0;
  bool annealed = false;  ///< Whether the rate falls to zero in this fit.
  /// The squared distance beyond which a row does not repel. Where most winners are wrong, the
  /// prototypes would otherwise be driven off to infinity.
  double reach = 0;

  /// Enough rows to fit the two constants of the probabilities, and to see a divergence.
  Index probe_rows = 2000;
  /// A fit has diverged if its error rate ends this much above that of its start,
  double tolerable_rise = 0.1;
  /// unless its rate is under this: the errors are then those of an unlucky start.
  double harmless_rate = 1e-3;
};

LvqPlan plan_lvq(const LvqOptions& options, Start start, Index rows, Index features,
                 Index prototypes);

}  // namespace ncfast
