#include <algorithm>
#include <ncfast/table.hpp>

#include "base/dtypes.hpp"
#include "data/encoded.hpp"

namespace ncfast {

double Table::at(Index row, Index col) const {
  if (encoder) {
    const Index feature = encoder->feature_of(col);
    double cell = 0;
    encoder->columns()[feature].encode(raw_view(*this).at(row, feature),
                                       [&](Index k, double value) {
                                         if (encoder->start(feature) + k == col) cell = value;
                                       });
    return cell;
  }
  if (!sparse()) return element_at(dtype, data, row * row_step + col * col_step);
  const std::int32_t* end = columns + row_starts[row + 1];
  const std::int32_t* found = std::find(columns + row_starts[row], end, col);
  return found == end ? 0.0 : element_at(dtype, data, found - columns);
}

}  // namespace ncfast
