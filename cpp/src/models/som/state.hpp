// A fitted map, and the steps that make one.
#pragma once

#include <memory>
#include <ncfast/som.hpp>

#include "io/fields.hpp"
#include "models/som/plan.hpp"
#include "search/nearest.hpp"
#include "search/voronoi.hpp"

namespace ncfast {

inline constexpr Names metric_names{"euclidean"sv, "dot"sv, "cosine"sv, "manhattan"sv};
inline constexpr Names linkage_names{"populations"sv, "average"sv, "ward"sv};
constexpr Bounds sigma_bounds = at_least(1e-9).at_most(1e9);
constexpr Bounds map_rate_bounds = above(0).at_most(1);

template <class T>
struct SomState {
  SomStructure structure;
  std::shared_ptr<const Lattice> lattice;
  Codebook<T> codebook;
  double progress = 0;  ///< Along the schedule, from 0 to 1.
  /// The online rule compares each weight with the mean of all it has seen.
  double rows_seen = 0, weight_seen = 0;
  std::vector<double> mean;  ///< Of the encoded rows: it stands for a row that is all NaN.
  /// The rows that each unit won in the last pass. Empty for a file of format 1.
  std::vector<double> hits;
  Random random;

  void write(Record& record) const;
  static SomState read(const Record& record, Index features);
};

/// Fills in the lattice and its part of the structure.
template <class T>
void set_lattice(SomState<T>& som, Lattice lattice) {
  som.structure.rows = lattice.rows();
  som.structure.cols = lattice.cols();
  som.structure.topology = lattice.topology();
  som.structure.toroidal = lattice.toroidal();
  som.lattice = std::make_shared<const Lattice>(std::move(lattice));
}

/// Chooses the lattice and the first codebook. It measures the spreads of `summary` itself.
template <class T>
void start_map(SomState<T>& som, const SomOptions& options, SomInit init, const Dataset& data,
               MapData summary);

/// Throws unless the options describe the lattice and metric that the map has.
void require_same_map(const SomOptions& options, const SomStructure& structure);

/// Goes on from `previous`, unless that is null. Adds to `report`.
template <class T>
SomState<T> train_map(const SomOptions& options, const Dataset& data, Start start,
                      const SomState<T>* previous, Report& report);

/// (units, 1): groups of the rows of `codebook`, as many as the best of the ascending `candidates`.
Array<int> group_units(const Array<double>& codebook, std::vector<double> hits,
                       const std::vector<Index>& candidates, Linkage linkage);

}  // namespace ncfast
