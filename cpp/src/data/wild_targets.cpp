#include "data/wild_targets.hpp"

#include <algorithm>
#include <cmath>

#include "data/bounded_sample.hpp"
#include "data/distribution.hpp"
#include "data/encoded.hpp"

namespace ncfast {

// Such a row stands apart even from a heavy tail: it is several times as far out as the next.
std::vector<Index> lone_wild_targets(const Dataset& data) {
  constexpr Index most = 3, least_rows = 20;
  constexpr double gap = 4, share = 0.2;
  std::vector<Index> wild;
  const Selection rows = data.samples.rows();
  if (data.classes.size() > 0 || rows.count < least_rows) return wild;
  const Moments moments = measure(data.y, data.samples, Missing::refuse, "y");
  for (Index j = 0; j < data.y.cols; ++j) {
    if (!looks_irregular(moments, j)) continue;
    Random fixed;
    const Dataset sample = bounded_sample(data, most_quantile_rows, fixed);
    const double median = Distribution(sample.y, sample.samples, j).quantile(0.5);
    std::vector<std::pair<double, Index>> furthest;
    for (Index i = 0; i < rows.count; ++i) {
      const std::pair entry(-std::abs(data.y.at(rows[i], j) - median), i);
      if (length(furthest) > most && furthest.back() < entry) continue;
      furthest.insert(std::upper_bound(furthest.begin(), furthest.end(), entry), entry);
      furthest.resize(std::min(length(furthest), most + 1));
    }
    const double next = -furthest.back().first;
    for (const auto& [minus_distance, i] : furthest) {
      const double squares = data.samples.weight(rows[i]) * minus_distance * minus_distance;
      if (next > 0 && -minus_distance > gap * next &&
          squares > share / most * moments.variance[j] * moments.weight[j])
        wild.push_back(i);
    }
  }
  return wild;
}

Moments bulk_moments(const Dataset& data) {
  const Moments moments = measure(data.y, data.samples, Missing::refuse, "y");
  std::vector<Column> columns(data.y.cols);
  std::optional<Dataset> sample;
  Random fixed;
  for (Index j = 0; j < data.y.cols; ++j) {
    if (!looks_irregular(moments, j)) continue;
    if (!sample) sample = bounded_sample(data, most_quantile_rows, fixed);
    columns[j].clip =
        Distribution(sample->y, sample->samples, j).bulk(moments.low[j], moments.high[j], false);
  }
  const Encoder encoder(Encoding::robust, std::move(columns));
  if (!encoder.clips()) return moments;
  const Dataset& rows = data.samples.remote() ? *sample : data;
  return measure(encoded_view(rows.y, encoder), rows.samples, Missing::refuse, "y");
}

}  // namespace ncfast
