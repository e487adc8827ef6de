// A map's record.
#include "models/som/state.hpp"

#include <algorithm>

#include "search/start.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

std::vector<double> read_ends(const Record& record, std::string_view name, Bounds bounds) {
  std::vector<double> ends = record.vector<double>(name, 2);
  for (const double end : ends)
    require(end > 0 && end >= bounds.low && end <= bounds.high, "'", name, "' cannot be ", end);
  return ends;
}

}  // namespace

template <class T>
void SomState<T>::write(Record& record) const {
  record.set_array("codebook", codebook.values().view());
  lattice->write(record);
  record.set_text("metric", name_of(structure.metric, metric_names));
  record.set_vector("sigma", structure.sigma);
  record.set_vector("learning_rate", structure.learning_rate);
  record.set_number("progress", progress);
  record.set_number("rows_seen", rows_seen);
  record.set_number("weight_seen", weight_seen);
  record.set_vector("mean", mean);
  if (!hits.empty()) record.set_vector("hits", hits);
  record.set_integer("random", std::int64_t(random.state()));
}

template <class T>
SomState<T> SomState<T>::read(const Record& record, Index features) {
  SomState<T> map;
  map.structure.metric = Metric(read_choice(record, "metric", metric_names));
  map.codebook = read_codebook<T>(record, "codebook", features, map.structure.metric);
  set_lattice(map, Lattice::read(record, map.codebook.size()));
  map.structure.sigma = read_ends(record, "sigma", sigma_bounds);
  map.structure.learning_rate = read_ends(record, "learning_rate", map_rate_bounds);
  map.progress = std::clamp(record.number("progress"), 0.0, 1.0);
  map.rows_seen = record.number("rows_seen");
  map.weight_seen = record.number("weight_seen");
  require(map.rows_seen >= 0 && map.weight_seen >= 0,
          "'rows_seen' and 'weight_seen' must not be negative");
  // Format 1 kept it among the moments of a stream.
  map.mean =
      (record.has("mean") ? record : record.child("moments")).vector<double>("mean", features);
  map.random = Random(record.integer("random", INT64_MIN, INT64_MAX));
  if (record.has("hits")) map.hits = record.vector<double>("hits", map.codebook.size());
  for (const double rows : map.hits)
    require(rows >= 0 && rows <= 1e300, "'hits' cannot hold ", rows);
  return map;
}

template struct SomState<float>;
template struct SomState<double>;

}  // namespace ncfast
