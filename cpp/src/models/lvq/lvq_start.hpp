// Where LVQ prototypes start: at class-wise k-means or random rows, as given, or on a map.
#pragma once

#include <ncfast/lvq.hpp>
#include <vector>

#include "base/random.hpp"

namespace ncfast {

/// Prototypes in scaled units, grouped by class.
struct Placement {
  std::vector<Index> counts;
  Array<double> values;  ///< (prototypes, features)
};

/// Adds prototypes from `data`, by `init`, until each class has its `wanted` count or has given as
/// many as it has rows.
template <class T>
Placement top_up(const Placement& placed, const std::vector<Index>& wanted, LvqInit init,
                 const Dataset& data, const Scaling& frame, Random& random);

/// `options.initial_prototypes`. Throws unless they match the data and `prototypes_per_class`.
Placement given_prototypes(const LvqOptions& options, const Dataset& data, const Scaling& frame);

struct StartingMap {
  Scaling scaling;
  Array<double> codebook;  ///< In raw units.
};

/// The map as it is if it is fitted, and else a copy fitted to `data`. Throws if it does not suit.
StartingMap starting_map(const Model& map, const Dataset& data, Random& random);

/// The units that win a row, each with the weightiest class among its rows.
template <class T>
Placement labelled_units(const StartingMap& map, const Dataset& data, const Scaling& frame);

}  // namespace ncfast
