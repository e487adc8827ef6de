#include "data/levels.hpp"

#include <algorithm>
#include <cmath>
#include <ncfast/encoder.hpp>
#include <unordered_map>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "data/balance.hpp"
#include "data/remote.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

constexpr int enough_distinct = 3;
// With few columns, the rows of a true level may all be the same.
constexpr double enough_repeats = 10, enough_share = 0.1;

struct Tally {
  double rows = 0, weight = 0, distinct = 0;
  std::uint64_t seen[enough_distinct] = {};

  void add_distinct(std::uint64_t hash) {
    const int count = int(distinct);
    if (std::find(seen, seen + count, hash) == seen + count) seen[int(distinct++)] = hash;
  }
};

using Tallies = std::unordered_map<int, Tally>;

Tallies tally_column(const Dataset& data, Index feature) {
  Tallies tallies;
  const Selection rows = data.samples.rows();
  for (Index i = 0; i < rows.count; ++i) {
    if (i % 4096 == 0) check_interrupt();
    const double cell = data.x.at(rows[i], feature);
    if (!std::isnan(cell) && !(std::abs(cell) < 0x1p31 && cell == std::floor(cell)))
      refuse("X contains ", cell, " at row ", rows[i], ", ", column_label(data.x, feature),
             ", which is categorical and must hold whole numbers");
    if (cell < 0) continue;
    Tally& tally = tallies[std::isnan(cell) ? missing_level : int(cell)];
    ++tally.rows;
    tally.weight += data.samples.weight(rows[i]);
    if (tally.distinct < enough_distinct)
      tally.add_distinct(row_hash(data.x, rows[i]) + 3 * row_hash(data.y, rows[i]));
  }
  return tallies;
}

std::vector<Tallies> tally_columns(const Dataset& data, const std::vector<Index>& features);

enum Entry { place, level, rows, weight, distinct, entries };

const RemotePass levels_pass("levels", [](const Part& part, const Record& arguments) {
  const std::vector<Tallies> all = tally_columns(part.data, arguments.vector<Index>("features"));
  Buffer<double> flat;
  for (Index k = 0; k < length(all); ++k)
    for (const auto& [number, tally] : all[k])
      flat.insert(flat.end(),
                  {double(k), double(number), tally.rows, tally.weight, tally.distinct});
  return flat;
});

std::vector<Tallies> tally_columns(const Dataset& data, const std::vector<Index>& features) {
  std::vector<Tallies> all(features.size());
  if (!data.samples.remote()) {
    parallel_for(length(features), 500.0 * double(data.samples.size() * length(features)),
                 [&](Index k) { all[k] = tally_column(data, features[k]); });
    return all;
  }
  Record arguments;
  arguments.set_vector("features", features);
  const Array<double> parts = levels_pass.stack(data.samples, arguments, entries);
  for (Index i = 0; i < parts.rows(); ++i) {
    Tally& tally = all[Index(parts(i, place))][int(parts(i, level))];
    tally.rows += parts(i, rows);
    tally.weight += parts(i, weight);
    tally.distinct += parts(i, distinct);
  }
  return all;
}

}  // namespace

std::vector<std::vector<int>> common_levels(const Dataset& data,
                                            const std::vector<Index>& features) {
  if (features.empty()) return {};
  const double unit = repeat_unit(data.samples), total = data.samples.total_weight();
  std::vector<std::vector<int>> common;
  for (const Tallies& tallies : tally_columns(data, features)) {
    std::vector<std::pair<double, int>> by_weight;
    for (const auto& [number, tally] : tallies) {
      const double repeats = unit > 0 ? std::round(tally.weight / unit) : tally.rows;
      if (tally.distinct >= enough_distinct || repeats >= enough_repeats ||
          (repeats >= 2 && tally.weight >= enough_share * total))
        by_weight.emplace_back(-tally.weight, number);
    }
    std::sort(by_weight.begin(), by_weight.end());
    by_weight.resize(std::min(length(by_weight), most_levels));
    std::vector<int>& kept = common.emplace_back();
    for (const auto& entry : by_weight) kept.push_back(entry.second);
    std::sort(kept.begin(), kept.end());
  }
  return common;
}

}  // namespace ncfast
