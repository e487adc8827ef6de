// An Eigen sparse matrix in the layout of a sparse `Table`.
#pragma once

#include <cstdint>
#include <ncfast/view.hpp>
#include <stdexcept>
#include <type_traits>
#include <vector>

// Only callers who have a sparse matrix need Eigen's definition of one.
namespace Eigen {
template <class Derived>
class SparseCompressedBase;
}

namespace ncfast {

/// `values` and `columns` point into the source if its layout allows, and else into a copy.
template <class S>
class CompressedRows {
 public:
  template <class Derived>
  explicit CompressedRows(const Eigen::SparseCompressedBase<Derived>& source)
      : row_starts(static_cast<std::size_t>(source.rows()) + 1) {
    if (source.cols() > INT32_MAX)
      throw std::invalid_argument("a sparse table may have at most 2147483647 columns");
    if constexpr (Derived::IsRowMajor && !Derived::IsVectorAtCompileTime &&
                  std::is_same_v<typename Derived::Scalar, S> &&
                  std::is_same_v<typename Derived::StorageIndex, std::int32_t>) {
      if (source.isCompressed()) {
        point_into(source);
        return;
      }
    }
    copy(source);
  }
  CompressedRows(const CompressedRows&) = delete;
  CompressedRows& operator=(const CompressedRows&) = delete;

  std::vector<std::int64_t> row_starts;
  const S* values = nullptr;
  const std::int32_t* columns = nullptr;

 private:
  template <class Sparse>
  void point_into(const Sparse& source) {
    const std::int32_t* starts = source.outerIndexPtr();
    for (std::size_t i = 0; i < row_starts.size(); ++i) row_starts[i] = starts[i] - starts[0];
    values = source.valuePtr() + starts[0];
    columns = source.innerIndexPtr() + starts[0];
  }

  template <class Sparse>
  void copy(const Sparse& source) {
    const auto for_each_cell = [&](auto visit) {
      for (Index outer = 0; outer < source.outerSize(); ++outer)
        for (typename Sparse::InnerIterator cell(source, outer); cell; ++cell)
          visit(static_cast<std::size_t>(cell.row()), cell.col(), cell.value());
    };
    for_each_cell([&](std::size_t row, Index, S) { ++row_starts[row + 1]; });
    for (std::size_t i = 1; i < row_starts.size(); ++i) row_starts[i] += row_starts[i - 1];

    copied_values_.resize(static_cast<std::size_t>(row_starts.back()));
    copied_columns_.resize(copied_values_.size());
    std::vector<std::int64_t> next = row_starts;
    for_each_cell([&](std::size_t row, Index col, S value) {
      const auto place = static_cast<std::size_t>(next[row]++);
      copied_values_[place] = value;
      copied_columns_[place] = static_cast<std::int32_t>(col);
    });
    values = copied_values_.data();
    columns = copied_columns_.data();
  }

  std::vector<S> copied_values_;
  std::vector<std::int32_t> copied_columns_;
};

}  // namespace ncfast
