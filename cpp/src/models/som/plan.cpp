#include "models/som/plan.hpp"

#include <algorithm>
#include <cmath>

namespace ncfast {
namespace {

// Vesanto's rule of thumb, up to a 50 x 50 map: a larger one is slow and no easier to read.
constexpr double units_per_root_row = 5, most_automatic_units = 2500;
// A thinner map folds up, if the data is not as flat as its principal axes suggest.
constexpr double most_elongation = 2;
// The first batch says little of a stream's length, which is taken to be at least this.
constexpr double least_streamed_rows = 400;

// A start on the principal plane is already in order. Any other needs a radius that spans the map.
constexpr double ordered_radius_share = 0.25, unordered_radius_share = 0.5;
// The narrowest neighbourhoods that still tie a unit to its neighbours.
constexpr double last_gaussian_sigma = 0.5, last_bubble_sigma = 1;
// From steps that move a unit well towards a row, to steps that average about a hundred rows.
constexpr double first_rate = 0.3, last_rate = 0.01;

// The batch rule has no rate to anneal, so few passes shrink the radius. It may then add some at
// the last radius, until a pass moves the units by less than `tolerance` of the data's spread.
constexpr Index batch_passes = 20, settling_passes = 80;
constexpr double tolerance = 1e-3;
// Kohonen's rule of thumb. A stream may end at any time, so its schedule is shorter.
constexpr double online_steps_per_unit = 500, streamed_steps_per_unit = 100;
constexpr Index most_online_passes = 1000;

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
                          const SomStructure& so_far, Index rows) {
  const bool bubble = options.neighborhood == Neighborhood::bubble;
  const bool ordered =
      options.init == SomInit::pca && options.n_init.value_or(1) == 1 && !lattice.toroidal();
  const double first =
      lattice.width() * (ordered && !bubble ? ordered_radius_share : unordered_radius_share);
  const double last = bubble ? last_bubble_sigma : last_gaussian_sigma;

  MapSchedule schedule;
  schedule.sigma = ends_of(options.sigma, so_far.sigma, {std::max(first, last), last});
  schedule.learning_rate =
      ends_of(options.learning_rate, so_far.learning_rate, {first_rate, last_rate});
  schedule.online = start == Start::partial || options.algorithm == SomAlgorithm::online;
  schedule.passes = schedule_length(options, start, lattice.size(), rows);
  const auto constant = [](const std::vector<double>& ends) { return ends.front() == ends.back(); };
  schedule.steady =
      constant(schedule.sigma) && (!schedule.online || constant(schedule.learning_rate));
  schedule.ends_fit = schedule.online && start != Start::partial && !options.max_iter;
  return schedule;
}

Limits plan_limits(const SomOptions& options) {
  const Index scheduled =
      options.algorithm == SomAlgorithm::batch ? batch_passes : most_online_passes;
  return {options.decay_passes.value_or(scheduled) + settling_passes, tolerance, 1, 1};
}

}  // namespace ncfast
