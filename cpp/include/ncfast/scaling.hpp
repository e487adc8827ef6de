// The change from the user's units to a model's.
#pragma once

#include <ncfast/view.hpp>
#include <string_view>
#include <vector>

namespace ncfast {

class Record;

/// Column `j` enters a model as `(x - mean[j]) / scale[j]`, computed in double.
class Scaling {
 public:
  Scaling() = default;
  /// The identity on `cols` columns.
  explicit Scaling(Index cols);
  /// One mean and one positive scale for each column, in raw units.
  Scaling(std::vector<double> mean, std::vector<double> scale);

  Index size() const { return static_cast<Index>(mean_.size()); }
  const std::vector<double>& mean() const { return mean_; }
  const std::vector<double>& scale() const { return scale_; }
  const std::vector<double>& inverse_scale() const { return inverse_scale_; }
  /// The columns whose mean is not zero, ascending. In the others, sparse rows stay sparse.
  const std::vector<Index>& centred() const { return centred_; }

  /// From raw units to scaled ones, and back. `col` is not checked.
  double apply(double raw, Index col) const { return (raw - mean_[col]) * inverse_scale_[col]; }
  double undo(double scaled, Index col) const { return mean_[col] + scale_[col] * scaled; }

  /// Writes `scaled` to `raw` in the user's units.
  template <class S, class T>
  void undo(View<S> scaled, View<T> raw) const {
    for (Index i = 0; i < raw.rows; ++i)
      for (Index j = 0; j < raw.cols; ++j) raw(i, j) = static_cast<T>(undo(scaled(i, j), j));
  }

  /// As the arrays `<name>_mean` and `<name>_scale`.
  void write(Record& record, std::string_view name) const;
  static Scaling read(const Record& record, std::string_view name, Index cols);

 private:
  std::vector<double> mean_, scale_, inverse_scale_;
  std::vector<Index> centred_;
};

/// A move of a stream's input scaling.
struct Rescaling {
  Scaling from, to;
  /// In place of `from` for weights, which should not follow a column whose scale has leapt.
  Scaling weights_from;
};

}  // namespace ncfast
