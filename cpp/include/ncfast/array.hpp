// A matrix that the library owns, whatever flags the caller's Eigen was compiled with.
#pragma once

#include <ncfast/view.hpp>
#include <utility>
#include <vector>

#ifdef NCFAST_BUILDING
#include <ncfast/eigen_declarations.hpp>
#else
#include <ncfast/eigen_expression.hpp>
#endif

namespace ncfast {

/// A dense row-major matrix; a vector is one column. Callers can use it in any Eigen expression,
/// and it converts from and to Eigen matrices of any scalar type.
template <class T>
class Array : public EigenExpression<T> {
 public:
  Array() = default;
  explicit Array(Index rows, Index cols = 1, T fill = T{})
      : rows_(rows), cols_(cols), values_(static_cast<std::size_t>(rows * cols), fill) {}
  Array(std::vector<T> column)
      : rows_(static_cast<Index>(column.size())), cols_(1), values_(std::move(column)) {}

  template <class Derived>
  Array(const Eigen::DenseBase<Derived>& source) : Array(source.rows(), source.cols()) {
    eigen() = source.derived().template cast<T>().matrix();
  }

  /// A copy of `source`, converted to `T`.
  template <class S>
  explicit Array(View<S> source) : Array(source.rows, source.cols) {
    for (Index i = 0; i < rows_; ++i)
      for (Index j = 0; j < cols_; ++j) (*this)(i, j) = static_cast<T>(source(i, j));
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  bool empty() const { return values_.empty(); }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size(); }
  const T* end() const { return data() + size(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  T& operator()(Index i) { return data()[i]; }
  const T& operator()(Index i) const { return data()[i]; }
  T& operator()(Index i, Index j) { return data()[i * cols_ + j]; }
  const T& operator()(Index i, Index j) const { return data()[i * cols_ + j]; }

  View<T> view() { return {data(), rows_, cols_, cols_}; }
  View<const T> view() const { return {data(), rows_, cols_, cols_}; }

  // Members that name Eigen are templates on the Eigen type. That puts it in their symbol, so the
  // linker never swaps the caller's copy for the library's, which was compiled with other flags.

  /// An Eigen view, valid while this array lives.
  template <class Map = Eigen::Map<RowMajorMatrix<T>, 0, Eigen::Stride<0, 0>>>
  Map eigen() {
    return Map(data(), rows_, cols_);
  }
  template <class Map = Eigen::Map<const RowMajorMatrix<T>, 0, Eigen::Stride<0, 0>>>
  Map eigen() const {
    return Map(data(), rows_, cols_);
  }

  template <class S, int Rows, int Cols, int Order, int MaxRows, int MaxCols>
  operator Eigen::Matrix<S, Rows, Cols, Order, MaxRows, MaxCols>() const {
    return eigen().template cast<S>();
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<T> values_;
};

}  // namespace ncfast
