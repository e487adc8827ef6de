// What a map's fit settles before it trains: its shape, its schedule and its limits.
#pragma once

#include <utility>

#include "models/som/lattice.hpp"
#include "train/driver.hpp"

namespace ncfast {

/// Rows and columns.
using MapShape = std::pair<Index, Index>;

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
  /// The online rule never comes to rest, so by default the fit ends with its schedule.
  bool ends_fit = false;
};

/// `data` counts only if the options give no shape.
MapShape plan_shape(const SomOptions& options, const MapData& data);

/// For passes over `rows` rows. The ends of a schedule that `so_far` has begun stay, unless given.
MapSchedule plan_schedule(const SomOptions& options, Start start, const Lattice& lattice,
                          const SomStructure& so_far, Index rows);

Limits plan_limits(const SomOptions& options);

}  // namespace ncfast
