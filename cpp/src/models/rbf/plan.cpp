#include "models/rbf/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "nn/radial_basis.hpp"
#include "search/cluster_means.hpp"

namespace ncfast::rbf {
namespace {

using namespace tuning;

bool has_centers(const RbfOptions& options) { return !options.given_centers.empty(); }
Index widths_given(const RbfOptions& options) { return options.width ? length(*options.width) : 0; }

Auto<Index> centers_given(const RbfOptions& options) {
  return has_centers(options) ? options.given_centers.rows() : options.n_centers;
}

RbfWidths width_mode(const RbfOptions& options, Index features) {
  const Index given = widths_given(options);
  const bool for_inputs = given > 1 && given == features;
  require(!options.width || given > 0, "width must not be empty");
  require(options.width_mode || !for_inputs || centers_given(options) != given, "width has ", given,
          " values, which may be for the centres or the inputs; set width_mode");
  const bool from_mixture =
      options.centers == RbfCenters::em && !has_centers(options) && given == 0;
  const RbfWidths mode =
      options.width_mode.value_or(for_inputs                  ? RbfWidths::per_input
                                  : given > 1 || from_mixture ? RbfWidths::per_center
                                                              : RbfWidths::shared);
  require(
      given <= 1 || mode == RbfWidths::per_center || (for_inputs && mode == RbfWidths::per_input),
      "width has ", given, " values, but this width_mode takes one",
      mode == RbfWidths::shared ? "" : join(", or ", features));
  return mode;
}

void plan_widths(const RbfOptions& options, Index features, Plan& plan) {
  plan.choices.width_mode = width_mode(options, features);
  plan.shape.of_input.assign(features, 1.0);
  plan.shape.settled = options.width.has_value();
  if (widths_given(options) == 1) plan.shape.width = options.width->front();
  if (widths_given(options) > 1)
    (plan.per_center() ? plan.center_widths : plan.shape.of_input) = *options.width;
}

void plan_method(const RbfOptions& options, const DataSummary& data, Plan& plan) {
  require(!has_centers(options) || options.given_centers.cols() == data.features, "centers has ",
          options.given_centers.cols(), " columns, but X has ", data.features, " features");
  require(!options.error_goal || options.centers == RbfCenters::ols,
          "error_goal needs centers='ols'");
  const bool definite = plan.choices.degree >= least_degree(plan.choices.kernel);
  if (!has_centers(options)) plan.method = options.centers.value_or(RbfCenters::kmeans);
  if (!has_centers(options) && plan.method == RbfCenters::kmeans) plan.floor = steady_floor;

  const bool has_norm = !plan.per_center() &&
                        (plan.method == RbfCenters::all || least_degree(plan.choices.kernel) < 0);
  plan.choices.penalty = options.penalty.value_or(
      has_norm && !options.fine_tune ? RbfPenalty::kernel : RbfPenalty::weights);
  require(has_norm || plan.choices.penalty == RbfPenalty::weights,
          "penalty='kernel' needs the same widths for all centres and, unless centers='all', a "
          "Gaussian or inverse multiquadric kernel");
  require(!plan.interpolates() || definite,
          "interpolation with this kernel needs degree >= ", least_degree(plan.choices.kernel),
          "; got ", plan.choices.degree);
}

Index most_units(const RbfOptions& options, const DataSummary& data) {
  if (!options.fine_tune)
    return std::min(most_cluster_means(data.points, data.rows),
                    std::clamp(data.points / points_per_unit, quick_units, most_automatic_units));
  const Index each = observations_per_tuned_value * (data.features + data.outputs);
  return std::clamp<Index>(data.observations / each, 2, most_tuned_units);
}

void plan_units(const RbfOptions& options, const DataSummary& data, Plan& plan) {
  plan.units = plan.method == RbfCenters::all ? data.points : centers_given(options);
  if (!plan.units && !plan.center_widths.empty()) plan.units = length(plan.center_widths);
  if (!options.width)
    plan.pilot_points = plan.interpolates() ? most_pilot_points
                                            : std::clamp(data.points / points_per_pilot_point,
                                                         usual_pilot_points, most_pilot_points);
  if (plan.units && !plan.interpolates())
    plan.pilot_points = std::min(
        plan.pilot_points, std::max(least_pilot_points, pilot_points_per_center * *plan.units));

  // Under the kernel penalty more centres do no harm, so growth only saves time.
  plan.first_units = plan.most_units = most_units(options, data);
  const Index first =
      plan.choices.penalty == RbfPenalty::kernel
          ? few_units
          : std::clamp(plan.most_units / growth_range, least_first_units, few_units);
  while (plan.first_units > first) plan.first_units = (plan.first_units + 1) / 2;
  const double points = double(data.points);
  const double work = std::clamp(solve_work_per_pair * points * points, cheap_solve, costly_solve);
  for (Index& units = plan.most_searched_units;
       (points + 4.0 * double(units)) * double(units * units) < work;)
    ++units;

  if (!plan.selects()) return;
  plan.error_goal = options.error_goal;
  plan.cross_validates_selection = !plan.units && !options.error_goal;
  constexpr Index most = least_candidates / 2;
  plan.units = plan.units.value_or(options.error_goal ? most : std::min(plan.most_units, most));
  plan.candidates = std::max(least_candidates, 2 * *plan.units);
}

}  // namespace

bool leaves_choices(const RbfOptions& options) {
  const bool counted =
      centers_given(options) || options.centers == RbfCenters::all || options.error_goal;
  return !counted || !options.width || !(options.alpha || options.evidence);
}

bool is_exact(const RbfOptions& options) {
  return options.centers == RbfCenters::all && !has_centers(options) && options.alpha == 0.0;
}

Index sample_rows(const RbfOptions& options, const DataSummary& data) {
  if (has_centers(options) && options.width && options.alpha && !data.classifies) return 0;
  if (options.centers == RbfCenters::all && !has_centers(options)) {
    require(data.rows <= most_rows_as_centers, "centers='all' takes at most ", most_rows_as_centers,
            " rows; got ", data.rows, ": use centers='kmeans' with a smaller n_centers");
    return data.rows;
  }
  const Index affordable = sample_cells / (data.features + data.outputs);
  return std::max(std::clamp(affordable, least_sample_rows, most_sample_rows),
                  sample_rows_per_center * centers_given(options).value_or(widths_given(options)));
}

Plan plan(const RbfOptions& options, const DataSummary& data) {
  Plan plan;
  plan.restarts = options.n_init.value_or(1);
  plan.alpha = options.alpha;
  plan.choices.kernel = options.kernel.value_or(RbfKernel::gaussian);
  plan.choices.degree =
      options.degree.value_or(std::max<Index>(0, least_degree(plan.choices.kernel)));
  const double terms = Tail::count(data.features, plan.choices.degree);
  require(terms <= most_monomials, "degree=", plan.choices.degree, " gives ", terms,
          " monomials of ", data.features, " features; the most is ", Index(most_monomials));

  plan_widths(options, data.features, plan);
  plan_method(options, data, plan);
  plan_units(options, data, plan);
  plan.feature_of = data.feature_of;
  const Index features = data.feature_of.back() + 1;
  const bool enough =
      std::min(plan.pilot_points, data.telling_points) >= points_per_input_width * features;
  plan.tries_input_widths = features > 1 && (plan.choices.width_mode == RbfWidths::per_input ||
                                             (!options.width_mode && !plan.per_center() && enough));
  plan.tries_multiquadrics = !options.kernel && !options.width && is_exact(options) &&
                             plan.interpolates() && plan.choices.degree >= 0;
  return plan;
}

}  // namespace ncfast::rbf
