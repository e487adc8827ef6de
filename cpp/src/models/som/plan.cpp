#include "models/som/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"

namespace ncfast {
namespace {

// Vesanto's rule of thumb, up to a 32 x 32 map: a larger one is slow and no easier to read.
constexpr double units_per_root_row = 5, most_automatic_units = 1024;
// A thinner map folds up, if the data is not as flat as its principal axes suggest.
constexpr double most_elongation = 2;
// The first batch says little of a stream's length, which is taken to be at least this.
constexpr double least_streamed_rows = 400;

// A start on the principal plane is already in order. Any other needs a radius that spans the map.
constexpr double ordered_radius_share = 0.25, unordered_radius_share = 0.5;
// The narrowest neighbourhoods that still tie a unit to its neighbours.
constexpr double last_gaussian_sigma = 0.5, last_bubble_sigma = 1;
// A map with far fewer units than the rule of thumb, and many rows for each, serves to find
// clusters. At the usual radius, busy neighbours would drag a unit off a rare population.
constexpr double coarse_share = 0.25, coarse_rows_per_unit = 100, last_coarse_sigma = 0.33;
// From steps that move a unit well towards a row, to steps that average about a hundred rows.
constexpr double first_rate = 0.3, last_rate = 0.01;

// The batch rule has no rate to anneal, so few passes shrink the radius. It may then add some at
// the last radius, until a pass moves the units by less than `tolerance` of the data's spread.
constexpr Index batch_passes = 20, settling_passes = 80;
constexpr double tolerance = 1e-3;
// On many rows the units creep for long to no purpose, so settling reads about this many in all.
constexpr Index settling_rows = 1600000, least_settling_passes = 5;
// Kohonen's rule of thumb. A stream may end at any time, so its schedule is shorter.
constexpr double online_steps_per_unit = 500, streamed_steps_per_unit = 100;
constexpr Index most_online_passes = 1000;

// Spreads in one unit seldom differ this much, though a few columns may be nearly constant, as an
// unused channel or the edge of a picture is. Those of a spectrum do, but little from one to the
// next.
constexpr double unlike_spreads = 10, smooth_step = 1.5;
constexpr Index many_columns = 20;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + (length(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::vector<double> ends_of(const Auto<std::vector<double>>& given,
                            const std::vector<double>& so_far,
                            const std::vector<double>& automatic) {
  if (given) return {given->front(), given->back()};
  return so_far.empty() ? automatic : so_far;
}

double schedule_length(const SomOptions& options, Start start, Index units, Index rows) {
  if (const Auto<Index> given = options.decay_passes ? options.decay_passes : options.max_iter)
    return double(*given);
  if (start == Start::partial)
    return std::max(streamed_steps_per_unit * double(units) / double(rows), 1.0);
  if (options.algorithm == SomAlgorithm::batch) return batch_passes;
  return std::min<double>(std::ceil(online_steps_per_unit * double(units) / double(rows)),
                          most_online_passes);
}

}  // namespace

MapShape plan_shape(const SomOptions& options, const MapData& data) {
  if (options.shape)
    return {options.shape->size() == 2 ? options.shape->front() : 1, options.shape->back()};
  const double count = data.stream ? std::max(data.rows, least_streamed_rows) : data.rows;
  const double units = std::min(units_per_root_row * std::sqrt(count), most_automatic_units);
  const double ratio = data.first_spread < most_elongation * data.second_spread
                           ? data.first_spread / data.second_spread
                           : most_elongation;
  const Index multiple = options.toroidal && options.topology == Topology::hexagonal ? 2 : 1;
  const Index rows =
      multiple * std::max(1L, std::lround(std::sqrt(units / ratio) / double(multiple)));
  return {rows, std::max(2L, std::lround(units / double(rows)))};
}

MapSchedule plan_schedule(const SomOptions& options, Start start, const Lattice& lattice,
                          const SomStructure& so_far, const Samples& rows) {
  const bool bubble = options.neighborhood == Neighborhood::bubble;
  const bool ordered =
      options.init == SomInit::pca && options.n_init.value_or(1) == 1 && !lattice.toroidal();
  const double first =
      lattice.width() * (ordered && !bubble ? ordered_radius_share : unordered_radius_share);
  const auto units = double(lattice.size());
  const bool coarse = start != Start::partial && rows.count() >= coarse_rows_per_unit * units &&
                      units < coarse_share * units_per_root_row * std::sqrt(rows.count()) &&
                      options.shape;
  const double last = bubble ? last_bubble_sigma : coarse ? last_coarse_sigma : last_gaussian_sigma;

  MapSchedule schedule;
  schedule.sigma = ends_of(options.sigma, so_far.sigma, {std::max(first, last), last});
  schedule.learning_rate =
      ends_of(options.learning_rate, so_far.learning_rate, {first_rate, last_rate});
  schedule.online = start == Start::partial || options.algorithm == SomAlgorithm::online;
  schedule.passes = schedule_length(options, start, lattice.size(), rows.size());
  const auto constant = [](const std::vector<double>& ends) { return ends.front() == ends.back(); };
  schedule.steady =
      constant(schedule.sigma) && (!schedule.online || constant(schedule.learning_rate));
  // The online rule never comes to rest.
  if (start != Start::partial && !options.max_iter && (schedule.online || !options.tol))
    schedule.settling = schedule.online ? 0
                                        : std::clamp(settling_rows / rows.size(),
                                                     least_settling_passes, settling_passes);
  return schedule;
}

bool differ_in_units(const std::vector<double>& spreads) {
  if (spreads.empty()) return false;
  const auto [least, most] = std::minmax_element(spreads.begin(), spreads.end());
  if (length(spreads) < many_columns)
    return *most > unlike_spreads * std::min(median_of(spreads), unlike_spreads * *least);
  std::vector<double> steps;
  for (Index j = 1; j < length(spreads); ++j)
    steps.push_back(std::abs(std::log(spreads[j] / spreads[j - 1])));
  const double largest_step = *std::max_element(steps.begin(), steps.end());
  return *most > unlike_spreads * median_of(spreads) &&
         (median_of(steps) > std::log(smooth_step) || largest_step > std::log(unlike_spreads));
}

Index most_stacked_rows(Index columns) {
  constexpr Index most_cells = 1 << 22;
  return std::clamp<Index>(most_cells / columns, 2000, 100000);
}

Limits plan_limits(const SomOptions& options) {
  const Index scheduled =
      options.algorithm == SomAlgorithm::batch ? batch_passes : most_online_passes;
  return {options.decay_passes.value_or(scheduled) + settling_passes, tolerance, 1, 1};
}

}  // namespace ncfast
