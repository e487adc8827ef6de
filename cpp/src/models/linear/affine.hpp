// A layer of linear units, laid out for answering many rows at once.
#pragma once

#include <ncfast/linear_map.hpp>
#include <ncfast/record.hpp>
#include <ncfast/scaling.hpp>
#include <ncfast/workspace.hpp>

#include "base/buffer.hpp"
#include "data/nonzeros.hpp"

namespace ncfast {

template <class T>
class Affine {
 public:
  Affine() = default;
  /// From a row for each unit: its `inputs` weights, then its bias if there is a further column.
  template <class S>
  Affine(View<S> by_unit, Index inputs) : weights_(inputs + 1, by_unit.rows) {
    for (Index i = 0; i < by_unit.cols; ++i)
      for (Index unit = 0; unit < by_unit.rows; ++unit) weights_(i, unit) = T(by_unit(unit, i));
  }

  Index inputs() const { return weights_.rows() - 1; }
  Index units() const { return weights_.cols(); }
  double work_per_row() const { return 2.0 * double(inputs()) * double(padded<T>(units())); }
  bool finite() const;

  /// The net inputs for padded rows, in scratch memory.
  View<T> apply(View<const T> x, Workspace& scratch) const;
  View<T> apply(const SparseView<T>& x, Workspace& scratch) const;
  /// The same map, for rows that have not been through `input`.
  LinearMap in_raw_units(const Scaling& input) const;

  /// As the arrays `<name>_weights` (inputs, units) and `<name>_bias` (units).
  void write(Record& record, std::string_view name) const;
  static Affine read(const Record& record, std::string_view name, Index inputs,
                     Index units = Record::any);

 private:
  PaddedMatrix<T> weights_;  ///< The last row holds the biases.
};

/// Calls `body` with some rows of `x` as `Affine::apply` takes them, sparse if they are stored so.
template <class T, class Body>
auto with_rows(const Table& x, Selection rows, const Scaling& scaling, Workspace& scratch,
               Body body) {
  if (stays_sparse(x, scaling)) return body(gather_nonzeros<T>(x, rows, scaling, scratch));
  return body(View<const T>(gather<T>(x, rows, scaling, scratch)));
}

}  // namespace ncfast
