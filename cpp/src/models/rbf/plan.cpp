#include "models/rbf/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "nn/radial_basis.hpp"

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

// A unit on every point is the most accurate network, where it is affordable and definite.
void plan_method(const RbfOptions& options, const DataSummary& data, Plan& plan) {
  require(!has_centers(options) || options.given_centers.cols() == data.features, "centers has ",
          options.given_centers.cols(), " columns, but X has ", data.features, " features");
  require(!options.error_goal || options.centers == RbfCenters::ols,
          "error_goal needs centers='ols'");
  const bool definite = plan.choices.degree >= least_degree(options.kernel);
  const bool suits_all = !options.n_centers && !options.fine_tune && !plan.per_center() &&
                         definite && data.whole && data.points <= most_automatic_units;
  if (!has_centers(options))
    plan.method = options.centers.value_or(suits_all ? RbfCenters::all : RbfCenters::kmeans);

  const bool has_norm =
      !plan.per_center() && (plan.method == RbfCenters::all || least_degree(options.kernel) < 0);
  plan.choices.penalty = options.penalty.value_or(
      has_norm && !options.fine_tune ? RbfPenalty::kernel : RbfPenalty::weights);
  require(has_norm || plan.choices.penalty == RbfPenalty::weights,
          "penalty='kernel' needs the same widths for all centres and, unless centers='all', a "
          "Gaussian or inverse multiquadric kernel");
  require(!plan.interpolates() || definite,
          "interpolation with this kernel needs degree >= ", least_degree(options.kernel), "; got ",
          plan.choices.degree);
}

Index most_units(const RbfOptions& options, const DataSummary& data) {
  if (!options.fine_tune)
    return std::max<Index>(1, std::min({data.observations / 2, data.points, most_automatic_units}));
  const Index each = observations_per_tuned_value * (data.features + data.outputs);
  return std::clamp<Index>(data.observations / each, 2, most_tuned_units);
}

void plan_units(const RbfOptions& options, const DataSummary& data, Plan& plan) {
  plan.units = plan.method == RbfCenters::all ? data.points : centers_given(options);
  if (!plan.units && !plan.center_widths.empty()) plan.units = length(plan.center_widths);
  if (!options.width)
    plan.pilot_points = plan.units && !plan.interpolates()
                            ? std::clamp(pilot_points_per_center * *plan.units, least_pilot_points,
                                         most_pilot_points)
                            : most_pilot_points;

  plan.first_units = plan.most_units = most_units(options, data);
  const Index first = std::clamp(plan.most_units / growth_range, least_first_units, few_units);
  while (plan.first_units > first) plan.first_units = (plan.first_units + 1) / 2;

  if (!plan.selects()) return;
  plan.error_goal = options.error_goal;
  plan.cross_validates_selection = !plan.units && !options.error_goal;
  constexpr Index most = least_candidates / 2;
  plan.units = plan.units.value_or(options.error_goal ? most : std::min(plan.most_units, most));
  plan.candidates = std::max(least_candidates, 2 * *plan.units);
}

}  // namespace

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
  plan.choices.kernel = options.kernel;
  plan.choices.degree = options.degree.value_or(std::max<Index>(0, least_degree(options.kernel)));
  const double terms = Tail::count(data.features, plan.choices.degree);
  require(terms <= most_monomials, "degree=", plan.choices.degree, " gives ", terms,
          " monomials of ", data.features, " features; the most is ", Index(most_monomials));

  plan_widths(options, data.features, plan);
  plan_method(options, data, plan);
  plan_units(options, data, plan);
  const bool enough =
      std::min(plan.pilot_points, data.points) >= points_per_input_width * data.features;
  plan.tries_input_widths =
      data.features > 1 && (plan.choices.width_mode == RbfWidths::per_input ||
                            (!options.width_mode && !plan.per_center() && enough));
  return plan;
}

}  // namespace ncfast::rbf
