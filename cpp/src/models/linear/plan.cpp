#include "models/linear/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "models/common/readable_inputs.hpp"
#include "search/cluster_means.hpp"

namespace ncfast {
namespace {

// An automatic rate starts at this share of the step that would cancel a typical row's error.
constexpr double first_step = 0.25;

// Few rows make a short pass, so more passes are needed to learn, and to see that learning ended.
Limits settling_limits(Index rows) {
  constexpr double rows_to_learn = 5e6, rows_to_judge = 5000;
  return {Index(std::clamp(rows_to_learn / double(rows), 100.0, 5000.0)), 1e-4,
          Index(std::clamp(rows_to_judge / double(rows), 2.0, 50.0))};
}

// A linear unit's error is a bowl with no plateau, so a short patience loses next to nothing.
Limits least_squares_limits(Index rows) {
  constexpr Index rows_to_judge = 200, rows_for_a_steady_loss = 5000;
  return {settling_limits(rows).max_iter, 1e-3,
          rows >= rows_for_a_steady_loss ? 1 : std::clamp<Index>(rows_to_judge / rows, 2, 50)};
}

// Mistakes need not fall from pass to pass before they end, so the limit is a budget of work.
Limits perceptron_limits(const LayerSummary& data, Index classes, bool validates) {
  constexpr double budget = 2e9, least_work_per_row = 1e3;
  const double work = std::max(least_work_per_row, double(data.inputs) * double(classes));
  return {Index(std::clamp(budget / (work * double(data.rows)), 20.0, 1e4)), validates ? 1e-3 : 0,
          5};
}

// A clip bends a straight line, so a heavy tail is left alone. Only a cell some hundred deviations
// out, which would erase its column, counts as wild.
constexpr double sentinel_widths = 40;

InputPolicy layer_inputs(const CommonOptions& options, bool standardize, bool center) {
  InputPolicy policy = readable_inputs(options, standardize);
  if (!options.encoding) policy.wild_widths = sentinel_widths;
  policy.center &= center;
  policy.follows = true;
  return policy;
}

bool has_bias(const SingleLayerOptions& options) {
  return options.fit_intercept.value_or(corrects_errors(options.rule));
}

double positive_or_one(double size) { return size > 0 ? size : 1; }

// The oracle approximating shrinkage of the correlations, from the size of their noise.
double estimate_shrinkage(Correlations seen, double degrees_of_freedom) {
  constexpr double ample_rows_per_feature = 10;
  const double size = seen.features, correlated = seen.squares;
  if (correlated == 0 || degrees_of_freedom >= ample_rows_per_feature * size) return 0;
  return std::min(1.0, (correlated + size + size * size) / ((degrees_of_freedom + 1) * correlated));
}

}  // namespace

InputPolicy plan_inputs(const PerceptronOptions& options) {
  return layer_inputs(options, options.standardize, options.fit_intercept);
}

InputPolicy plan_inputs(const SingleLayerOptions& options) {
  return layer_inputs(options, options.standardize.value_or(corrects_errors(options.rule)),
                      has_bias(options) && options.rule != SupervisedRule::outstar);
}

InputPolicy plan_inputs(const HebbianOptions& options) {
  InputPolicy policy;
  policy.center = options.center;
  policy.scale = options.standardize;
  policy.follows = true;
  return policy;
}

// Unclipped, the discriminant is the textbook's, and a stream's equals the fit to all its rows. It
// takes its scaling from its own sums.
InputPolicy plan_inputs(const FisherOptions& options) {
  InputPolicy policy = supervised_inputs(options);
  policy.clips = policy.follows = options.encoding != Encoding::linear;
  policy.prefers_linear = true;
  if (!options.encoding) policy.wild_widths = sentinel_widths;
  policy.scale = false;
  return policy;
}

InputPolicy plan_inputs(const KernelFisherOptions& options) {
  InputPolicy policy = supervised_inputs(options);
  policy.clips = options.standardize || options.encoding;
  policy.center = true;  // Distances are the same, and lose fewer digits.
  return policy;
}

double rate_decay(double rows_seen) {
  constexpr double steady_rows = 1000;  // After these, the rate falls as 1 / sqrt(rows).
  return 1 / std::sqrt(1 + rows_seen / steady_rows);
}

std::optional<double> anneal(double annealing) {
  constexpr double cut = 3, least = 0.01;  // Five cuts, each of which lowers the rule's jitter.
  return annealing < least ? std::nullopt : std::optional(annealing / cut);
}

Index perceptron_units(Multiclass scheme, Index classes) {
  if (classes == 2) return 1;
  return scheme == Multiclass::ovo ? classes * (classes - 1) / 2 : classes;
}

PerceptronPlan plan_perceptron(const PerceptronOptions& options, const LayerSummary& data,
                               Index classes, bool has_validation, Start start) {
  constexpr Rule rules[] = {Rule::perceptron_ovr, Rule::perceptron_ovo, Rule::perceptron_argmax};
  constexpr double least_margin = 1e-3;  // As a share of a typical row's length.
  constexpr Index least_passes = 10;     // The kept weights need these to settle.
  const bool validates = options.early_stopping || has_validation;
  PerceptronPlan plan;
  plan.scheme = classes == 2 ? Multiclass::ovr : options.multiclass;
  plan.rule = rules[int(plan.scheme)];
  plan.units = perceptron_units(plan.scheme, classes);
  plan.bias = options.fit_intercept;
  plan.shuffle = options.shuffle;
  plan.limits = perceptron_limits(data, classes, validates);
  plan.rate = options.eta0;
  if (options.penalty) {
    const double l1 =
        options.penalty == Penalty::elasticnet ? options.l1_ratio : options.penalty == Penalty::l1;
    plan.shrink_share = std::min(1.0, options.eta0 * options.alpha * (1 - l1));
    plan.shrink_amount = options.eta0 * options.alpha * l1;
  }
  plan.keep = start == Start::partial && options.keep == Keep::best ? Keep::average : options.keep;
  plan.rows = {options.shuffle, validates, options.validation_fraction, options.balance_classes};
  plan.stops_when_separated = options.tol != 0.0;
  if (!options.max_iter && !options.tol && !validates)
    plan.least_margin = least_margin * std::sqrt(data.squared_length);
  plan.least_passes = least_passes;
  return plan;
}

SingleLayerPlan plan_single_layer(const SingleLayerOptions& options, const LayerSummary& data,
                                  Index targets, Start start) {
  constexpr Rule rules[] = {Rule::delta, Rule::delta, Rule::correlation, Rule::outstar};
  SingleLayerPlan plan;
  plan.rule = rules[int(options.rule)];
  if (options.rule == SupervisedRule::delta) plan.activation = options.activation;
  plan.units = targets;
  plan.bias = has_bias(options);
  plan.shuffle = options.shuffle;
  plan.rate = options.learning_rate.value_or(0);
  if (plan.rule == Rule::correlation) {
    plan.limits = {1, 0};
    plan.normalises = !options.learning_rate;
    return plan;
  }
  plan.limits = options.rule == SupervisedRule::widrow_hoff ? least_squares_limits(data.rows)
                                                            : settling_limits(data.rows);
  // The rate times |x|^2 that just cancels a row's error, where the unit is steepest.
  const double full_step = plan.activation == Activation::logistic ? 16 : 1;
  const double squares = data.squared_length + plan.bias;
  if (!options.learning_rate) {
    plan.falling = true;
    plan.largest_step = full_step;
    plan.rate = first_step * full_step /
                positive_or_one(plan.rule == Rule::outstar ? std::sqrt(squares) : squares);
  } else if (start == Start::fresh) {
    // Too high a rate need not overflow: it may stop short of infinity, or saturate the units. Once
    // a typical step overshoots by more than the error, the loss must show that the layer learnt.
    const bool overshoots = plan.rule == Rule::delta && plan.rate * squares > 2 * full_step;
    plan.tolerable_loss = overshoots ? 0.5 : 2;
  }
  return plan;
}

RulePlan plan_hebbian(const HebbianOptions& options, const LayerSummary& data) {
  constexpr Rule rules[] = {Rule::hebb, Rule::oja, Rule::sanger, Rule::wta};
  constexpr Index plane = 2;            // Enough units for a picture.
  constexpr double winners_rate = 0.1;  // The share of its way to the row that a winner moves.
  constexpr double stable_step = 0.5;   // Oja's rule is stable while rate |x|^2 is under 1.
  RulePlan plan;
  plan.rule = rules[int(options.rule)];
  const bool competes = plan.rule == Rule::wta;
  plan.units = options.n_components.value_or(options.init ? options.init->rows()
                                             : competes   ? plane
                                                          : std::min(plane, data.inputs));
  require(competes || plan.units <= data.inputs, "n_components is ", plan.units,
          ", but X has only ", data.inputs, " features");
  if (const auto& init = options.init)
    require(plan.units > 0 && init->rows() == plan.units && init->cols() == data.inputs,
            "init has shape (", init->rows(), ", ", init->cols(), "), but needs (", plan.units,
            ", ", data.inputs, ")");
  plan.shuffle = options.shuffle;
  plan.limits = settling_limits(data.rows);
  plan.rate = options.learning_rate.value_or(
      competes ? winners_rate : first_step / positive_or_one(data.squared_length));
  require(!competes || plan.rate <= 1, "winner-take-all overshoots with a learning_rate above 1");
  plan.falling = !options.learning_rate;
  plan.largest_step = plan.falling ? stable_step : 0;
  return plan;
}

FisherPlan plan_fisher(const FisherOptions& options, Correlations seen, double degrees_of_freedom) {
  return {options.shrinkage ? *options.shrinkage : estimate_shrinkage(seen, degrees_of_freedom)};
}

KernelFisherPlan plan_kernel_fisher(const KernelFisherOptions& options, const LayerSummary& data,
                                    Index points) {
  constexpr double width_share = 0.7;  // Of the rows' radius: a typical pair still responds.
  constexpr double prior_rows = 0.1;   // The identity counts for so many rows.
  // A fit is cubic in the landmarks. Beyond a number that is always quick, they follow the rows.
  constexpr Index pilot = 200, quick = 600, points_per_landmark = 5;
  const Index affordable =
      std::clamp(points / points_per_landmark, quick, most_automatic_landmarks);
  const Index allowed =
      options.landmarks == Landmarks::random ? points : most_cluster_means(points, data.rows);
  const double radius = std::sqrt(data.squared_length);
  KernelFisherPlan plan;
  plan.landmarks = std::min(points, options.n_landmarks.value_or(std::min(allowed, affordable)));
  plan.pilot_landmarks = plan.landmarks;
  while (plan.pilot_landmarks > std::max(pilot, 2 * options.n_components.value_or(0)))
    plan.pilot_landmarks = (plan.pilot_landmarks + 1) / 2;
  plan.most_searched_landmarks = std::max(pilot, plan.landmarks / 4 + 1);
  plan.width = options.width.value_or(radius > 1e-140 ? width_share * radius : 1);
  plan.shrinkage = options.shrinkage.value_or(prior_rows / double(points));
  return plan;
}

Index kernel_fisher_rows(const KernelFisherOptions& options) {
  constexpr Index usual = 20000, rows_per_landmark = 8;
  return std::max(usual, rows_per_landmark * options.n_landmarks.value_or(0));
}

}  // namespace ncfast
