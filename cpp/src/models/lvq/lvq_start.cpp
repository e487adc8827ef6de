#include "models/lvq/lvq_start.hpp"

#include <algorithm>
#include <cmath>
#include <ncfast/som.hpp>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "data/classes.hpp"
#include "data/split.hpp"
#include "models/lvq/plan.hpp"
#include "search/lloyd.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

Index total(const std::vector<Index>& counts) {
  return std::accumulate(counts.begin(), counts.end(), Index{0});
}

template <class T>
StartingMap read_map(Som<T> map, const Dataset& data, Random& random) {
  if (!map.fitted()) {
    if (!map.options.random_state) map.options.random_state = std::int64_t(random.bits() >> 1);
    map.fit_dataset({data.x, {}, data.samples, {}, {}, data.inputs});
  }
  require(map.n_inputs() == data.x.cols, "the map in init has ", map.n_inputs(),
          " features, but X has ", data.x.cols, ", counting each level as one; pass it unfitted");
  const Metric metric = map.structure().metric;
  require(
      metric == Metric::euclidean || metric == Metric::manhattan,
      "the map in init must have the metric 'euclidean' or 'manhattan', as LVQ measures distances");
  return {map.input_scaling(), map.codebook()};
}

}  // namespace

template <class T>
Placement top_up(const Placement& placed, const std::vector<Index>& wanted, LvqInit init,
                 const Dataset& data, const Scaling& frame, Random& random) {
  std::vector<RowIds> rows = rows_by_class(data);
  Placement grown = placed;
  for (Index c = 0; c < length(wanted); ++c)
    grown.counts[c] += std::clamp<Index>(wanted[c] - placed.counts[c], 0, length(rows[c]));
  require_room_for(double(total(grown.counts)), frame.size(), "lower prototypes_per_class");
  grown.values = Array<double>(total(grown.counts), frame.size());

  const double* kept = placed.values.begin();
  double* out = grown.values.begin();
  for (Index c = 0; c < length(wanted); ++c) {
    out = std::copy_n(kept, placed.counts[c] * frame.size(), out);
    kept += placed.counts[c] * frame.size();
    KMeansPlan plan;
    plan.n_clusters = grown.counts[c] - placed.counts[c];
    if (plan.n_clusters == 0) continue;
    plan.limits = start_limits;
    plan.missing = Missing::allow;
    plan.random_start = init == LvqInit::random;
    const Dataset own =
        bounded_sample({data.x, {}, data.samples.subset(std::move(rows[c])), {}, {}},
                       start_rows(plan.n_clusters), random);
    const Array<double> centers = plan.random_start
                                      ? seed_centers<T>(own, frame, plan, random)
                                      : fit_kmeans<T>(own, frame, plan, random).centers;
    out = std::copy(centers.begin(), centers.end(), out);
  }
  return grown;
}

Placement given_prototypes(const LvqOptions& options, const Dataset& data, const Scaling& frame) {
  const Array<double>& given = options.initial_prototypes;
  const Index classes = data.classes.size();
  const std::vector<Index> counts =
      options.prototypes_per_class
          ? wanted_counts(options, std::vector<double>(classes), frame.size())
          : std::vector<Index>(classes, divide_up(given.rows(), classes));
  require(given.rows() == total(counts) && given.cols() == frame.size(), "init has shape (",
          given.rows(), ", ", given.cols(), "), but prototypes_per_class and X call for (",
          total(counts), ", ", frame.size(), ")");
  return {counts, to_scaled(given, frame)};
}

StartingMap starting_map(const Model& map, const Dataset& data, Random& random) {
  if (const auto* single = dynamic_cast<const Som<float>*>(&map))
    return read_map(*single, data, random);
  const auto* full = dynamic_cast<const Som<double>*>(&map);
  if (!full) refuse("init must be 'kmeans', 'random', an array or a SOM; got a ", map.kind());
  return read_map(*full, data, random);
}

template <class T>
Placement labelled_units(const StartingMap& map, const Dataset& data, const Scaling& frame) {
  const Codebook<T> units(to_scaled(map.codebook, frame));
  const Index classes = data.classes.size();
  const Buffer<double> votes = sum_blocks(
      data.samples.size(), units.size() * classes, units.work_per_row(),
      [&](Range block, double* sums, Workspace& scratch) {
        const Selection rows = data.samples.rows().slice(block);
        const int* winner = units.find(data.x, rows, frame, scratch, Missing::allow).winner;
        for (Index i = 0; i < rows.count; ++i)
          sums[winner[i] * classes + data.code(rows[i])] += data.samples.weight(rows[i]);
      });
  std::vector<std::pair<int, Index>> labelled;
  for (Index k = 0; k < units.size(); ++k) {
    const int code = best_class(&votes[k * classes], classes);
    if (votes[k * classes + code] > 0) labelled.emplace_back(code, k);
  }
  std::sort(labelled.begin(), labelled.end());
  Placement placed{std::vector<Index>(classes), Array<double>(length(labelled), frame.size())};
  double* out = placed.values.begin();
  for (const auto& [code, k] : labelled) {
    ++placed.counts[code];
    out = std::copy_n(&units.values()(k, 0), frame.size(), out);
  }
  return placed;
}

template Placement top_up<float>(const Placement&, const std::vector<Index>&, LvqInit,
                                 const Dataset&, const Scaling&, Random&);
template Placement top_up<double>(const Placement&, const std::vector<Index>&, LvqInit,
                                  const Dataset&, const Scaling&, Random&);
template Placement labelled_units<float>(const StartingMap&, const Dataset&, const Scaling&);
template Placement labelled_units<double>(const StartingMap&, const Dataset&, const Scaling&);

}  // namespace ncfast
