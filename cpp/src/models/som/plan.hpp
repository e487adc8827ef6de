// What a map's fit settles before it trains: its shape, its schedule and its limits.
#pragma once

#include <utility>

#include "models/som/lattice.hpp"
#include "train/driver.hpp"

namespace ncfast {

/// Rows and columns.
using MapShape = std::pair<Index, Index>;

/// Over the whole of a stream's schedule, the log of a unit's count of rows falls by this much.
constexpr double hits_fading = 10;
/// Targets of no weight are shrunk until they cannot count, so that units still learn their means.
constexpr double least_target_weight = 1e-20;

struct MapData {
  double rows = 0;  ///< That have an observed value.
  bool stream = false;
  double first_spread = 0, second_spread = 0;  ///< Along the two principal axes.
};

struct MapSchedule {
  std::vector<double> sigma, learning_rate;  ///< {start, end}
  bool online = false;
  double passes = 1;  ///< How many like the present one it lasts.
  /// Whether nothing changes along it, so that the map may come to rest before its end.
  bool steady = false;
  /// The fit ends this many passes after the schedule, if it has not come to rest by then.
  Index settling = INT64_MAX;
};

/// `data` counts only if the options give no shape.
MapShape plan_shape(const SomOptions& options, const MapData& data);

/// For passes over these `rows`. The ends of a schedule that `so_far` has begun stay, unless given.
MapSchedule plan_schedule(const SomOptions& options, Start start, const Lattice& lattice,
                          const SomStructure& so_far, const Samples& rows);

/// Whether columns with these standard deviations are plainly in different units.
bool differ_in_units(const std::vector<double>& spreads);

/// How many rows of this many inputs and targets a supervised map copies to train on.
Index most_stacked_rows(Index columns);

Limits plan_limits(const SomOptions& options);

}  // namespace ncfast
