#include "data/class_sample.hpp"

#include <algorithm>

#include "data/bounded_sample.hpp"

namespace ncfast {

std::vector<Index> draw_by_class(Index count, Index classes, FunctionRef<int(Index)> code,
                                 Index most, Random& random) {
  constexpr Index enough = 40;
  std::vector<Index> left(classes), wanted(classes), places;
  for (Index i = 0; i < count; ++i) ++left[code(i)];
  const Index least = std::min(enough, most / (2 * classes) + 1);
  for (Index c = 0; c < classes; ++c) wanted[c] = std::max(least, left[c] * most / count);
  for (Index i = 0; i < count; ++i) {
    const int c = code(i);
    if (random.below(left[c]--) >= wanted[c]) continue;
    --wanted[c];
    places.push_back(i);
  }
  return places;
}

Dataset sample_with_rare_classes(const Dataset& data, Index most, Random& random) {
  if (data.samples.remote() || data.classes.size() == 0) return bounded_sample(data, most, random);
  const Selection rows = data.samples.rows();
  const auto code = [&](Index i) { return data.code(rows[i]); };
  RowIds ids;
  for (const Index i : draw_by_class(rows.count, data.classes.size(), code, most, random))
    ids.push_back(RowId(rows[i]));
  return {data.x, data.y, data.samples.subset(std::move(ids)), data.classes, {}};
}

}  // namespace ncfast
