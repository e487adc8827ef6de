// From a plan and data to units and output weights. What the plan leaves open is settled on
// samples: the widths on a small pilot, then the number of centres on a larger one. Only the last
// solve reads all the rows. Each step takes its own generator by value, so none disturbs another.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "linalg/eigen.hpp"
#include "models/rbf/calibration.hpp"
#include "models/rbf/centers.hpp"
#include "models/rbf/least_squares.hpp"
#include "models/rbf/search.hpp"
#include "models/rbf/state.hpp"

namespace ncfast::rbf {
namespace {

// The rows on which centres are placed and settings compared. It has no points if none are needed.
struct Sample {
  Problem problem;
  Points points;
  std::shared_ptr<const Points> probes;  // Where least squares works out leave-one-out errors.
};

Sample draw_sample(const Problem& problem, Index most, Random random) {
  Sample sample{problem, {}, nullptr};
  if (most == 0) return sample;
  if (problem.data.samples.size() > most || problem.data.samples.remote())
    sample.problem.data = bounded_sample(problem.data, most, random);
  sample.points = Points::collect(sample.problem);
  sample.probes =
      std::make_shared<const Points>(sample.points.thinned(tuning::probe_points, random));
  return sample;
}

// With a unit on every point, a thin plate's width only rescales the ridge.
bool width_matters(const Plan& plan) { return plan.choices.kernel != RbfKernel::thin_plate; }

Basis equal_units(const Plan& plan, const Array<double>& centers, const Shape& shape,
                  Index degree) {
  return {plan.choices.kernel,
          centers,
          {std::vector<double>(centers.rows(), 1.0), shape.of_input},
          Tail(centers.cols(), degree)};
}

Widening interpolations(const std::shared_ptr<const Sites>& sites, const Basis& basis) {
  return [sites, basis](double width) { return interpolation(sites, basis.widened(width)); };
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
                    bool classifies) {
  if (!shared.solution.solved()) return separate.solution.solved();
  const double margin =
      tuning::input_widths_margin + 2 * double(points.x.cols()) / double(points.size());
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
  const auto sites = std::make_shared<const Sites>(sample.points.thinned(plan.pilot_points, random),
                                                   Tail(sample.points.x.cols(), degree), 2);
  const Points& points = sites->points;
  // A ridge that was given for least squares means something else in an interpolation.
  const Auto<double> alpha = plan.interpolates() ? plan.alpha : std::nullopt;
  const Basis plain = equal_units(plan, points.x, plan.shape, degree);
  const Widening systems = interpolations(sites, plain);
  const Candidate shared =
      width_matters(plan)
          ? find_width(systems, alpha, points)
          : fit_near(systems, {alpha, tuning::thin_plate_ridge * points.total_weight},
                     points.radius(), false, true);
  if (!plan.tries_input_widths) return {shared, plan.choices.width_mode};

  const auto [fitted, ridge] =
      fit_input_widths(*sites, plain.widened(shared.width), shared.solution.alpha);
  const Candidate separate = fit_near(interpolations(sites, fitted.widened(1 / shared.width)),
                                      {alpha, ridge}, shared.width, width_matters(plan), true);
  if (plan.choices.width_mode == RbfWidths::per_input ||
      clearly_better(separate, shared, points, sample.problem.classifies()))
    return {separate, RbfWidths::per_input};
  return {shared, plan.choices.width_mode};
}

Candidate interpolate(const Plan& plan, const Sample& sample, const Shape& shape) {
  const Points& points = sample.points;
  const bool inverts = !shape.settled || !plan.alpha || sample.problem.classifies();
  const Basis basis = equal_units(plan, points.x, shape, plan.choices.degree);
  const auto sites = std::make_shared<const Sites>(points, basis.tail(), inverts ? 2 : 1);
  return fit_near(interpolations(sites, basis), {plan.alpha, shape.ridge * points.total_weight},
                  shape.width, !shape.settled && width_matters(plan), false);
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
  const bool counted = sample.probes && samples.size() == sample.problem.data.samples.size();
  const NormalEquations::Extent extent{
      samples.total_weight(), double(counted ? length(sample.points.observations) : samples.size()),
      plan.choices.penalty == RbfPenalty::weights ? sample.probes : nullptr};
  NormalSums sums = normal_sums(problem, basis);
  return std::make_shared<const NormalEquations>(std::move(basis), std::move(sums), extent,
                                                 plan.choices.penalty);
}

Candidate fit_units(const Plan& plan, const Problem& problem, const Sample& sample,
                    const Placement& placement, const Shape& shape) {
  const Basis basis = units_on(plan, placement, shape);
  const auto systems = [&](double width) -> SystemPointer {
    const auto all = equations(plan, problem, sample, basis.widened(width));
    if (!plan.selects()) return all;
    return all->select({*plan.units, plan.error_goal, plan.cross_validates_selection});
  };
  return fit_near(systems, {plan.alpha, shape.ridge * problem.data.samples.total_weight()},
                  shape.width, !shape.settled, !plan.units);
}

// Doubles the number of centres for as long as that pays.
Candidate grow(const Plan& plan, const Sample& sample, Shape shape, Random random) {
  const Index most = plan.most_units, rows = sample.problem.data.samples.size();
  Candidate best;
  double trend = 1;  // How the best width changed with the last doubling.
  for (Index count = plan.first_units;; count = 3 * count > most ? most : 2 * count) {
    const double last_width = shape.width;
    if (best.system && double(rows + 4 * count) * double(count * count) > tuning::costly_solve) {
      shape.settled = true;
      shape.width *= trend;
    }
    const Placement placement = place_centers(plan, count, sample.points, shape, random.fork());
    Candidate fit = fit_units(plan, sample.problem, sample, placement, shape);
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
                                    ? place_centers(plan, count, sample.points, shape, random)
                                    : scaled_centers(given_centers, problem.input);
    if (shape.settled && !plan.selects()) return fit_units(plan, problem, sample, placement, shape);
    fit = fit_units(plan, sample.problem, sample, placement, shape);
  } else {
    fit = grow(plan, sample, shape, random);
  }
  if (sample.problem.data.samples.size() == problem.data.samples.size()) return fit;
  return fit_ridge(equations(plan, problem, sample, fit.system->basis()),
                   {plan.alpha, fit.solution.alpha}, false);
}

RbfState network_of(Candidate fit, RbfChoices choices, const Sample& sample) {
  choices.alpha = fit.solution.alpha;
  if (fit.solution.score < unscored) choices.cv_error = fit.solution.score;
  RbfState state{fit.system->basis(), std::move(fit.solution.coef), sample.problem.targets,
                 choices};
  if (sample.problem.classifies()) {
    state.logit_scale = calibrate(fit.system->held_out(choices.alpha, *sample.probes));
    map(state.coef) *= state.logit_scale;
  }
  return state;
}

}  // namespace

SolvedNetwork build_network(const RbfOptions& options, const Problem& problem, Random random) {
  const Random for_sample = random.fork(), for_pilot = random.fork(), for_centers = random.fork();
  DataSummary data{problem.data.samples.size(), problem.input.size(), problem.outputs(),
                   problem.classifies()};
  const Sample sample = draw_sample(problem, sample_rows(options, data), for_sample);
  data.points = sample.points.size();
  data.observations = length(sample.points.observations);
  data.whole = sample.problem.data.samples.size() == data.rows;
  const Plan plan = rbf::plan(options, data);

  const bool piloted = plan.pilot_points > 0;
  const Pilot pilot =
      piloted ? fit_pilot(plan, sample, for_pilot) : Pilot{{}, plan.choices.width_mode};
  const Shape shape = piloted ? shape_of(pilot.fit, plan) : plan.shape;
  Candidate fit =
      !plan.interpolates()
          ? fit_least_squares(plan, problem, sample, options.given_centers, shape, for_centers)
      : data.points <= plan.pilot_points ? pilot.fit
                                         : interpolate(plan, sample, shape);
  fit = solved(std::move(fit), plan.alpha.value_or(0));

  RbfChoices choices = plan.choices;
  choices.width_mode = pilot.width_mode;
  const double loss = fit.solution.loss;
  return {network_of(std::move(fit), choices, sample), loss};
}

}  // namespace ncfast::rbf
