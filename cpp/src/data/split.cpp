#include "data/split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"

namespace ncfast {

Strata::Strata(const Dataset& data, const Samples& samples)
    : data_(data),
      coded_(data.classes.size() > 0 && !data.classes.multilabel),
      sizes_(coded_ ? data.classes.size() : 1) {
  const Selection rows = samples.rows();
  for (Index i = 0; i < rows.count; ++i) ++sizes_[of(rows[i])];
}

std::vector<RowIds> rows_by_class(const Dataset& data) {
  const Strata strata(data, data.samples);
  std::vector<RowIds> lists;
  for (const Index size : strata.sizes()) lists.emplace_back().reserve(size);
  const Selection rows = data.samples.rows();
  for (Index i = 0; i < rows.count; ++i) lists[strata.of(rows[i])].push_back(RowId(rows[i]));
  return lists;
}

Samples observed(const Table& x, const Samples& samples) {
  const auto all_gaps = [&](Index row) {
    for (Index j = 0; j < x.cols; ++j)
      if (!std::isnan(x.at(row, j))) return false;
    return true;
  };
  Index known = 0;
  while (known < samples.size() && !all_gaps(samples.rows()[known])) ++known;
  if (known == samples.size()) return samples;
  RowIds rows = list_rows(samples);
  rows.erase(std::remove_if(rows.begin() + known, rows.end(), all_gaps), rows.end());
  return samples.subset(std::move(rows));
}

std::vector<Index> held_out_counts(const std::vector<Index>& sizes, double fraction) {
  std::vector<Index> counts;
  double owed = 0;
  for (const Index size : sizes) {
    owed += fraction * double(size);
    const Index spare = std::max<Index>(size - 1, 0);
    counts.push_back(std::clamp<Index>(Index(std::ceil(owed - 1e-9)), 0, spare));
    owed -= double(counts.back());
  }
  return counts;
}

Split split_samples(const Dataset& data, double fraction, std::uint64_t seed) {
  const Strata strata(data, data.samples);
  std::vector<Index> unseen = strata.sizes(), wanted = held_out_counts(unseen, fraction);
  const Selection rows = data.samples.rows();
  const Index held = std::accumulate(wanted.begin(), wanted.end(), Index{0});
  require(held > 0, "early_stopping has no rows to hold out of ", rows.count,
          " samples; pass a validation set or turn it off");

  RowIds training, validation;
  training.reserve(rows.count - held);
  validation.reserve(held);
  Random random(seed);
  for (Index i = 0; i < rows.count; ++i) {  // Selection sampling: every subset is as likely.
    const Index stratum = strata.of(rows[i]);
    const bool holds = random.below(unseen[stratum]--) < wanted[stratum];
    wanted[stratum] -= holds;
    (holds ? validation : training).push_back(RowId(rows[i]));
  }
  return {data.samples.subset(std::move(training)), data.samples.subset(std::move(validation))};
}

}  // namespace ncfast
