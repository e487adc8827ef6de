// Training data as the models see it.
#pragma once

#include <memory>
#include <ncfast/labels.hpp>
#include <ncfast/table.hpp>
#include <vector>

namespace ncfast {

class RemoteRows;
class Scaling;
struct Inputs;

using RowIds = std::vector<RowId>;

/// Which rows take part in a fit, and their weights. Rows of weight zero are left out, so they
/// affect nothing. Cheap to copy.
class Samples {
 public:
  Samples() = default;
  /// Throws unless `weights` is left out, or holds `rows` finite values >= 0 that are not all zero.
  /// The weights are not copied, and must outlive the samples unless their table owns them.
  explicit Samples(Index rows, const Table& weights = {});
  /// Keeps the weights.
  Samples(Index rows, std::vector<double> weights)
      : Samples(rows, Table::owning(std::move(weights))) {}

  /// Stands for `size` samples that lie in other processes, where `remote` runs passes over them.
  Samples(std::shared_ptr<const RemoteRows> remote, Index size, double total_weight, bool weighted);

  /// The same weights, for the listed table rows only.
  Samples subset(RowIds rows) const;
  /// The same rows under other `weights`, by table row, which must be positive for each of them.
  Samples reweighted(Table weights) const;
  /// The same, with each weight divided by `unit`. They must be in this process.
  Samples in_units_of(double unit) const;

  Index size() const { return size_; }
  bool weighted() const { return weights_.given(); }
  double total_weight() const { return total_weight_; }
  /// The amount of data, for rules of thumb: the summed weights, but no less than `size()`.
  double count() const { return total_weight_ > double(size_) ? total_weight_ : double(size_); }

  /// Null if the samples are in this process. Otherwise their tables have a shape, but no cells.
  const RemoteRows* remote() const { return remote_.get(); }

  /// The table rows that take part. Throws if they are remote.
  Selection rows() const {
    if (remote_) refuse_remote();
    return ids_ ? Selection(ids_->data(), size_) : Range{0, size_};
  }
  double weight(Index row) const {
    if (!weighted()) return 1;
    if (weights_.dtype != Dtype::float64) return weights_.at(row, 0) / unit_;
    return static_cast<const double*>(weights_.data)[row * weights_.row_step] / unit_;
  }

 private:
  [[noreturn]] static void refuse_remote();

  std::shared_ptr<const RemoteRows> remote_;
  std::shared_ptr<const RowIds> ids_;
  Table weights_;
  Index size_ = 0;
  double total_weight_ = 0, unit_ = 1;
};

/// One of a classifier's codes.
inline int code_at(const Table& codes, Index row) {
  return codes.dtype == Dtype::uint8 ? static_cast<const std::uint8_t*>(codes.data)[row]
                                     : static_cast<const int*>(codes.data)[row];
}

struct Dataset {
  Table x;
  /// Regression targets; or a classifier's codes as one contiguous column, of uint8 or int32; or a
  /// multi-label matrix. Left out for unsupervised models.
  Table y;
  Samples samples;
  Labels classes;                             ///< Empty unless the model is a classifier.
  std::shared_ptr<const Dataset> validation;  ///< The user's own validation set, if any.
  /// Set for the data that reaches a model's `train`, whose `x` has the encoded columns.
  std::shared_ptr<const Inputs> inputs = {};
  bool settled = false;  ///< The fit makes no trials: it is one, or comes after them.

  /// In `train`: the scaling of the columns of `x`.
  const Scaling& scaling() const;
  int code(Index row) const { return code_at(y, row); }
};

}  // namespace ncfast
