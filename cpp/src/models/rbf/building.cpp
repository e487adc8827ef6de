// From a plan and data to units and output weights. What the plan leaves open is settled on
// samples: the widths on a small pilot, then the number of centres on a larger one. Only the last
// solve reads all the rows. Each step takes its own generator by value, so none disturbs another.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/inputs.hpp"
#include "linalg/eigen.hpp"
#include "models/rbf/calibration.hpp"
#include "models/rbf/centers.hpp"
#include "models/rbf/least_squares.hpp"
#include "models/rbf/search.hpp"
#include "models/rbf/state.hpp"
#include "train/names.hpp"

namespace ncfast::rbf {
namespace {

// With a unit on every point, a thin plate's width only rescales the ridge.
bool width_matters(const Plan& plan) { return plan.choices.kernel != RbfKernel::thin_plate; }

Basis equal_units(const Plan& plan, const Array<double>& centers, const Shape& shape,
                  Index degree) {
  return {plan.choices.kernel,
          centers,
          {std::vector<double>(centers.rows(), 1.0), shape.of_input},
          Tail(centers.cols(), degree)};
}

Widening interpolations(const Sample& sample, const std::shared_ptr<const Sites>& sites,
                        const Basis& basis, const std::shared_ptr<const PointFolds>& folds) {
  return [=, &sample](double width) {
    return sample.scored(interpolation(sites, basis.widened(width)), folds);
  };
}

// The best ridge, at this width or at the best one near it.
Candidate fit_near(const Widening& systems, Ridge ridge, double width, bool search, bool scored) {
  if (search) return fit_width(systems, ridge, width);
  Candidate fit = fit_ridge(systems(width), ridge, scored);
  fit.width = width;
  return fit;
}

Shape shape_of(const Candidate& fit, const Plan& plan) {
  return {fit.system->basis().widths().of_input, fit.width,
          fit.solution.alpha / fit.system->total_weight(), plan.shape.settled};
}

bool clearly_better(const Candidate& separate, const Candidate& shared, const Points& points,
                    Index features, bool classifies) {
  if (!shared.solution.solved()) return separate.solution.solved();
  const double margin = tuning::input_widths_margin + 2 * double(features) / double(points.size());
  if (separate.solution.score >= (1 - margin) * shared.solution.score) return false;
  const auto wrong = [&](const Candidate& fit) {
    return mistakes(fit.system->held_out(fit.solution.alpha, points));
  };
  return !classifies || wrong(separate) <= tuning::input_widths_mistakes * wrong(shared);
}

struct Pilot {
  Candidate fit;
  RbfWidths width_mode;
};

// Finds widths for a unit on each of a few points.
Pilot fit_pilot(const Plan& plan, const Sample& sample, Random random) {
  const Index degree = std::max(plan.choices.degree, least_degree(plan.choices.kernel));
  const auto sites = std::make_shared<const Sites>(sample.thinned(plan.pilot_points, random),
                                                   Tail(sample.points.x.cols(), degree), 2);
  const Points& points = sites->points;
  const auto folds =
      sample.folds ? fold_near_copies(points, sample.problem.data.classes, random) : nullptr;
  // A ridge that was given for least squares means something else in an interpolation.
  const Auto<double> alpha = plan.interpolates() ? plan.alpha : std::nullopt;
  const Basis plain = equal_units(plan, points.x, plan.shape, degree);
  const Widening systems = interpolations(sample, sites, plain, folds);
  const Candidate shared =
      width_matters(plan)
          ? find_width(systems, alpha, points)
          : fit_near(systems, {alpha, tuning::thin_plate_ridge * points.total_weight},
                     points.radius(), false, true);
  if (!plan.tries_input_widths) return {shared, plan.choices.width_mode};

  const auto [fitted, ridge] =
      fit_input_widths(*sites, plain.widened(shared.width), shared.solution.alpha, plan.feature_of);
  const Candidate separate =
      fit_near(interpolations(sample, sites, fitted.widened(1 / shared.width), folds),
               {alpha, ridge}, shared.width, width_matters(plan), true);
  if (plan.choices.width_mode == RbfWidths::per_input ||
      clearly_better(separate, shared, points, plan.feature_of.back() + 1,
                     sample.problem.classifies()))
    return {separate, RbfWidths::per_input};
  return {shared, plan.choices.width_mode};
}

// Changes the kernel of `plan` if multiquadrics suit the points better.
Pilot choose_kernel(Plan& plan, const Sample& sample, Random random) {
  const Pilot gaussians = fit_pilot(plan, sample, random);
  if (!plan.tries_multiquadrics) return gaussians;
  Plan other = plan;
  other.choices.kernel = RbfKernel::multiquadric;
  const Pilot multiquadrics = fit_pilot(other, sample, random);
  if (gaussians.fit.solution.score <
      tuning::gaussian_interpolation_share * multiquadrics.fit.solution.score)
    return gaussians;
  plan = other;
  return multiquadrics;
}

Candidate interpolate(const Plan& plan, const Sample& sample, const Shape& shape) {
  const Points& points = sample.points;
  const bool inverts = sample.probes != nullptr;
  const Basis basis = equal_units(plan, points.x, shape, plan.choices.degree);
  const auto sites = std::make_shared<const Sites>(points, basis.tail(), inverts ? 2 : 1);
  return fit_near(interpolations(sample, sites, basis, sample.folds),
                  {plan.alpha, shape.ridge * points.total_weight}, shape.width,
                  !shape.settled && width_matters(plan), plan.reports_score);
}

Basis units_on(const Plan& plan, const Placement& placement, const Shape& shape) {
  const Array<double>& centers = placement.centers;
  if (!plan.per_center()) return equal_units(plan, centers, shape, plan.choices.degree);
  const std::vector<double>& given = plan.center_widths;
  require(given.empty() || length(given) == centers.rows(), "width has ", given.size(),
          " values, but there are ", centers.rows(), " centres and ", centers.cols(), " features");
  return {plan.choices.kernel,
          centers,
          {given.empty() ? relative_widths(placement) : given, shape.of_input},
          Tail(centers.cols(), plan.choices.degree)};
}

// `problem` is the sample's, or the whole.
std::shared_ptr<const NormalEquations> equations(const Plan& plan, const Problem& problem,
                                                 const Sample& sample, Basis basis) {
  const Samples& samples = problem.data.samples;
  const bool counted =
      sample.points.size() > 0 && samples.size() == sample.problem.data.samples.size();
  const NormalEquations::Extent extent{
      samples.total_weight(), double(counted ? length(sample.points.observations) : samples.size()),
      plan.choices.penalty == RbfPenalty::weights ? sample.probes : nullptr, plan.floor};
  NormalSums sums = normal_sums(problem, basis);
  return std::make_shared<const NormalEquations>(std::move(basis), std::move(sums), extent,
                                                 plan.choices.penalty);
}

Candidate fit_units(const Plan& plan, const Problem& problem, const Sample& sample,
                    const Placement& placement, const Shape& shape) {
  const Basis basis = units_on(plan, placement, shape);
  const auto systems = [&](double width) -> SystemPointer {
    const auto all = equations(plan, problem, sample, basis.widened(width));
    if (!plan.selects()) return sample.scored(all);
    return sample.scored(
        all->select({*plan.units, plan.error_goal, plan.cross_validates_selection}));
  };
  return fit_near(systems, {plan.alpha, shape.ridge * problem.data.samples.total_weight()},
                  shape.width, !shape.settled, !plan.units || plan.reports_score);
}

// Doubles the number of centres for as long as that pays.
Candidate grow(const Plan& plan, const Sample& sample, Shape shape, Random random) {
  const Index most = plan.most_units;
  Candidate best;
  double trend = 1;  // How the best width changed with the last doubling.
  for (Index count = plan.first_units;; count = 3 * count > most ? most : 2 * count) {
    const double last_width = shape.width;
    if (best.system && count > plan.most_searched_units) {
      shape.settled = true;
      shape.width *= trend;
    }
    const Placement placement = place_centers(plan, count, sample, shape, random);
    Candidate fit = fit_units(plan, sample.problem, sample, placement, shape);
    if (const double radius = sample.points.radius();
        !best.system && !shape.settled && fit.width > tuning::wide_width * radius) {
      const Shape narrower{shape.of_input, radius};
      Candidate other = fit_units(plan, sample.problem, sample, placement, narrower);
      if (other.beats(fit)) fit = std::move(other);
    }
    shape = shape_of(fit, plan);
    if (best.system) trend = std::clamp(fit.width / last_width, tuning::steepest_width_trend, 1.0);
    const bool pays =
        !best.system || fit.solution.score < (1 - tuning::least_growth_gain) * best.solution.score;
    if (pays) best = std::move(fit);
    if (count == most || (!pays && count > tuning::few_units)) return best;
  }
}

Candidate fit_least_squares(const Plan& plan, const Problem& problem, const Sample& sample,
                            const Array<double>& given_centers, const Shape& shape, Random random) {
  Candidate fit;
  if (plan.units) {
    const Index count = plan.selects() ? plan.candidates : *plan.units;
    const Placement placement = given_centers.empty()
                                    ? place_centers(plan, count, sample, shape, random)
                                    : scaled_centers(given_centers, problem.input);
    if (shape.settled && !plan.selects()) return fit_units(plan, problem, sample, placement, shape);
    fit = fit_units(plan, sample.problem, sample, placement, shape);
  } else {
    fit = grow(plan, sample, shape, random);
  }
  if (sample.problem.data.samples.size() == problem.data.samples.size()) return fit;
  Candidate whole = fit_ridge(sample.scored(equations(plan, problem, sample, fit.system->basis())),
                              {plan.alpha, fit.solution.alpha}, false);
  whole.width = fit.width;
  return whole;
}

// With these options, a fit arrives at `fit` without a search.
Record choices_made(const RbfOptions& options, const Plan& plan, const Candidate& fit) {
  const Basis& basis = fit.system->basis();
  Record made;
  if (!options.kernel) made.set_text("kernel", name_of(basis.kernel(), rbf_kernel_names));
  if (options.given_centers.empty()) {
    if (!options.centers) made.set_text("centers", name_of(plan.method, rbf_center_names));
    if (!options.n_centers && !options.error_goal && plan.method != RbfCenters::all)
      made.set_integer("n_centers", basis.units());
  }
  if (!options.width) {
    std::vector<double> widths{1.0};
    if (plan.choices.width_mode == RbfWidths::per_input) widths = basis.widths().of_input;
    map(widths) *= fit.width;
    made.set_vector("width", widths);
    made.set_text("width_mode", name_of(plan.choices.width_mode, rbf_width_names));
  }
  if (!options.alpha && !options.evidence) made.set_number("alpha", fit.solution.alpha);
  return made;
}

RbfState network_of(Candidate fit, RbfChoices choices, const Sample& sample) {
  choices.alpha = fit.solution.alpha;
  if (fit.solution.score < unscored)
    choices.cv_error = fit.solution.mean_square.value_or(fit.solution.score);
  RbfState state{fit.system->basis(), std::move(fit.solution.coef), sample.problem.targets,
                 choices};
  if (!sample.problem.classifies()) return state;
  const bool has_bias = choices.degree >= 0;
  const Calibration logits =
      platt_scaling(class_scores(fit.system->held_out(choices.alpha, *sample.probes)),
                    sample.class_weights, has_bias);
  state.logit_scale = logits.scale;
  map(state.coef) *= logits.scale;
  if (has_bias) map(state.coef).row(state.basis.units()) += map(logits.offsets).transpose();
  return state;
}

std::vector<Index> feature_of_inputs(const Encoder& encoder) {
  std::vector<Index> features;
  for (const Column& column : encoder.columns()) {
    const Index next = features.empty() ? 0 : features.back() + 1;
    features.insert(features.end(), column.width(), next);
  }
  return features;
}

}  // namespace

SolvedNetwork build_network(const RbfOptions& options, const Problem& problem, Random random) {
  const Random for_sample = random.fork(), for_pilot = random.fork(), for_centers = random.fork();
  DataSummary data{problem.data.samples.size(), problem.input.size(), problem.outputs(),
                   problem.classifies()};
  const bool scored =
      leaves_choices(options) || !options.alpha || problem.classifies() || problem.data.settled;
  Sample sample = Sample::draw(problem, sample_rows(options, data), scored, for_sample);
  // An exact fit must also pass smoothly between near-copies, which only leave-one-out errors show.
  if (is_exact(options) && !problem.classifies()) sample.folds = nullptr;
  data.points = sample.points.size();
  data.observations = length(sample.points.observations);
  data.telling_points = sample.telling_points();
  data.feature_of = feature_of_inputs(*problem.data.inputs->encoder);
  Plan plan = rbf::plan(options, data);
  plan.reports_score = problem.data.settled;

  const bool piloted = plan.pilot_points > 0;
  const Pilot pilot =
      piloted ? choose_kernel(plan, sample, for_pilot) : Pilot{{}, plan.choices.width_mode};
  plan.choices.width_mode = pilot.width_mode;
  Shape shape = piloted ? shape_of(pilot.fit, plan) : plan.shape;
  // Below this, rounding errors may have chosen the pilot's ridge.
  if (!plan.interpolates()) shape.ridge = std::max(shape.ridge, tuning::clean_ridge);
  Candidate fit =
      !plan.interpolates()
          ? fit_least_squares(plan, problem, sample, options.given_centers, shape, for_centers)
      : data.points <= plan.pilot_points ? pilot.fit
                                         : interpolate(plan, sample, shape);
  fit = solved(std::move(fit), plan.alpha.value_or(0));

  SolvedNetwork network{network_of(fit, plan.choices, sample), fit.solution.loss};
  network.state.settled = choices_made(options, plan, fit);
  return network;
}

}  // namespace ncfast::rbf
