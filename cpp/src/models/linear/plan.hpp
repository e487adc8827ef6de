// The automatic choices of the single layers and discriminants, as pure functions of their options
// and a summary of the data.
#pragma once

#include <ncfast/fisher.hpp>
#include <ncfast/single_layer.hpp>

#include "kernels/linear.hpp"
#include "train/fit.hpp"

namespace ncfast {

InputPolicy plan_inputs(const PerceptronOptions& options);
InputPolicy plan_inputs(const SingleLayerOptions& options);
InputPolicy plan_inputs(const HebbianOptions& options);
InputPolicy plan_inputs(const FisherOptions& options);
InputPolicy plan_inputs(const KernelFisherOptions& options);

struct LayerSummary {
  Index rows = 0, inputs = 0;
  double squared_length = 0;  ///< The mean over the scaled rows.
};

/// How a layer learns row by row.
struct RulePlan {
  Rule rule = Rule::delta;
  Activation activation = Activation::identity;
  Index units = 0;
  bool bias = false;
  bool shuffle = true;
  Limits limits;
  double rate = 0;
  /// An automatic rate falls with the rows seen and at plateaus, and counts per mean row weight.
  bool falling = false;
  double largest_step = 0;  ///< As in `RuleBatch`, like the two below.
  double shrink_share = 0, shrink_amount = 0;
};

/// The share of a falling rate that is left after so many rows.
double rate_decay(double rows_seen);
/// What a falling rate's `annealing` factor becomes at a plateau; nothing, if the fit is to end.
std::optional<double> anneal(double annealing);

struct PerceptronPlan : RulePlan {
  Multiclass scheme = Multiclass::ovr;
  Keep keep = Keep::best;
  RowUse rows;
  bool stops_when_separated = true;
  /// The fit gives up once it has proved that no margin is this wide; 0 for never.
  double least_margin = 0;
  Index least_passes = 0;  ///< Before it gives up.
};

Index perceptron_units(Multiclass scheme, Index classes);
PerceptronPlan plan_perceptron(const PerceptronOptions& options, const LayerSummary& data,
                               Index classes, bool has_validation, Start start);

constexpr bool corrects_errors(SupervisedRule rule) { return rule <= SupervisedRule::delta; }

struct SingleLayerPlan : RulePlan {
  /// The correlation rule's automatic rate, which follows the rows of each pass.
  bool normalises = false;
  /// A fit that ends with over this many times an untrained layer's loss has diverged.
  std::optional<double> tolerable_loss;
};

SingleLayerPlan plan_single_layer(const SingleLayerOptions& options, const LayerSummary& data,
                                  Index targets, Start start);

RulePlan plan_hebbian(const HebbianOptions& options, const LayerSummary& data);

struct FisherPlan {
  double shrinkage = 0;
  /// Added to each variance within classes, as shares of itself and of the variance over all
  /// classes: for collinear columns, and for columns that are constant within each class.
  double own_ridge = 1e-10, total_ridge = 1e-12;
};

/// Within the classes, among the features that vary there.
struct Correlations {
  double features = 0;
  double squares = 0;  ///< Summed off the diagonal.
};

FisherPlan plan_fisher(const FisherOptions& options, Correlations seen, double degrees_of_freedom);

constexpr Index most_automatic_landmarks = 2000;

/// Where the searches start, and what stands if there are too few rows to hold some out.
struct KernelFisherPlan {
  Index landmarks = 0;  ///< At most.
  double width = 0, shrinkage = 0;
  /// The pilot's landmarks, which try these multiples of `width`. They then double while the loss
  /// falls by `least_gain`; with many, the width is no longer searched for.
  Index pilot_landmarks = 0, most_searched_landmarks = 0;
  std::vector<double> width_scan{3, 1, 0.35, 0.12};
  double least_gain = 0.02;
  double width_step = 1.6, width_range = 30, shrinkage_step = 8, least_shrinkage = 1e-9;
  /// The walk starts from heavy shrinkage: fits that only memorise all have the same loss.
  double first_shrinkage = 1e-2;
};

/// `points` is the number of distinct rows in a sample of at most `kernel_fisher_rows`.
KernelFisherPlan plan_kernel_fisher(const KernelFisherOptions& options, const LayerSummary& data,
                                    Index points);
Index kernel_fisher_rows(const KernelFisherOptions& options);

}  // namespace ncfast
