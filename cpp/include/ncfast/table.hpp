// Input data of any numeric type and layout, seen without a copy.
#pragma once

#include <cstdint>
#include <memory>
#include <ncfast/array.hpp>
#include <ncfast/compressed_rows.hpp>
#include <ncfast/dtype.hpp>
#include <string>
#include <type_traits>
#include <vector>

namespace ncfast {

class Encoder;

/// A read-only matrix with one sample in each row. Functions that take a `Table` accept any dense
/// or sparse Eigen matrix, an `Array` or a `std::vector` (one column). Data that lies in memory is
/// not copied and must outlive the table; an Eigen expression is evaluated once and kept.
struct Table {
  const void* data = nullptr;
  Dtype dtype = Dtype::float64;
  Index rows = 0;
  Index cols = 0;
  Index row_step = 0;  ///< In elements; may be zero or negative.
  Index col_step = 0;

  /// For compressed sparse rows: row `i` holds `data[k]` in column `columns[k]`, for `k` from
  /// `row_starts[i]` to `row_starts[i + 1] - 1`, with no column twice. Null for a dense table.
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* columns = nullptr;

  std::shared_ptr<const void> owner;  ///< Keeps `data` alive, where the table owns it.

  /// Set by a model: its code sees the encoded columns, of which `cols` is then the number.
  const Encoder* encoder = nullptr;
  const std::vector<std::string>* names = nullptr;  ///< Of the raw columns, for error messages.

  /// No table: stands for an argument that was left out.
  Table() = default;

  template <class S>
  Table(View<S> view) {
    point_at(view.data, view.rows, view.cols, view.stride, 1);
  }

  template <class S>
  Table(const Array<S>& array) : Table(array.view()) {}

  template <class S>
  Table(const std::vector<S>& column) {
    point_at(column.data(), static_cast<Index>(column.size()), 1, 1, 1);
  }

  template <class Derived>
  Table(const Eigen::DenseBase<Derived>& source) {
    if constexpr (Eigen::internal::has_direct_access<Derived>::ret != 0) {
      const Derived& dense = source.derived();
      point_at(dense.data(), dense.rows(), dense.cols(), dense.rowStride(), dense.colStride());
    } else {
      *this = owning(Array<Stored<typename Derived::Scalar>>(source));
    }
  }

  /// An `Eigen::SparseMatrix`, or a map, transpose or block of one. Its values are seen in place if
  /// it is compressed and row-major with `int` indices, and else are copied.
  template <class Derived>
  Table(const Eigen::SparseCompressedBase<Derived>& source) {
    const auto kept =
        std::make_shared<const CompressedRows<Stored<typename Derived::Scalar>>>(source);
    point_at(kept->values, source.rows(), source.cols(), 0, 0);
    row_starts = kept->row_starts.data();
    columns = kept->columns;
    owner = kept;
  }

  /// A table that keeps `values` alive: an `Array` or a `std::vector`.
  template <class Values>
  static Table owning(Values values) {
    const auto kept = std::make_shared<const Values>(std::move(values));
    Table table(*kept);
    table.owner = kept;
    return table;
  }

  bool given() const { return rows > 0 || cols > 0; }
  bool sparse() const { return row_starts != nullptr; }

  /// One cell. Slow, and unchecked.
  double at(Index row, Index col) const;

 private:
  template <class S>
  using Stored = std::conditional_t<std::is_same_v<S, bool>, std::uint8_t, S>;

  template <class S>
  void point_at(const S* first, Index n_rows, Index n_cols, Index down, Index across) {
    data = first;
    dtype = dtype_of<S>;
    rows = n_rows;
    cols = n_cols;
    row_step = down;
    col_step = across;
  }
};

}  // namespace ncfast
