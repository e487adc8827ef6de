#include <cmath>
#include <ncfast/dataset.hpp>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"

namespace ncfast {

Samples::Samples(Index rows, const Table& weights)
    : weights_(weights), size_(rows), total_weight_(double(rows)) {
  require_listable(rows);
  if (!weights.given()) return;
  require(weights.rows == rows && weights.cols == 1, "sample_weight has shape (", weights.rows,
          ", ", weights.cols, "), but needs one value for each of ", rows, " samples");
  require(!weights.sparse(), "sample_weight must be dense");
  size_ = 0;
  total_weight_ = 0;
  for (Index row = 0; row < rows; ++row) {
    const double value = weight(row);
    require(value >= 0 && std::isfinite(value),
            "sample_weight must be finite and not negative; got ", value, " at row ", row);
    size_ += value > 0;
    total_weight_ += value;
  }
  require(size_ > 0, "sample_weight must contain at least one non-zero weight");
  require(total_weight_ > 1e-20 && total_weight_ < 1e20,
          "sample_weight must sum to between 1e-20 and 1e20; got ", total_weight_);
  if (size_ == rows) return;
  RowIds ids;
  ids.reserve(size_);
  for (Index row = 0; row < rows; ++row)
    if (weight(row) > 0) ids.push_back(RowId(row));
  ids_ = std::make_shared<const RowIds>(std::move(ids));
}

Samples::Samples(std::shared_ptr<const RemoteRows> remote, Index size, double total_weight,
                 bool weighted)
    : remote_(std::move(remote)),
      weights_(weighted ? View<const double>{nullptr, size, 1, 1} : Table()),
      size_(size),
      total_weight_(total_weight) {}

void Samples::refuse_remote() {
  refuse("this fit needs its rows in memory; pass a NumPy array or a np.memmap");
}

Samples Samples::subset(RowIds rows) const {
  Samples part = *this;
  part.size_ = length(rows);
  part.ids_ = std::make_shared<const RowIds>(std::move(rows));
  part.total_weight_ = summed_weight(part, part.rows());
  return part;
}

Samples Samples::in_units_of(double unit) const {
  Samples same = *this;
  same.unit_ *= unit;
  same.total_weight_ = summed_weight(same, rows());
  return same;
}

Samples Samples::reweighted(Table weights) const {
  Samples same = *this;
  same.weights_ = std::move(weights);
  same.unit_ = 1;
  same.total_weight_ = summed_weight(same, rows());
  return same;
}

}  // namespace ncfast
