// Eigen expressions over the library's own matrices. Include this in sources, not in headers: Eigen
// takes longer to parse than most sources take to compile.
#pragma once

#include <Eigen/Core>
#include <ncfast/array.hpp>
#include <type_traits>
#include <vector>

#include "base/buffer.hpp"

namespace ncfast {

/// `Plain`, and const if `T` is.
template <class T, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;

template <class T>
using MatrixMap =
    Eigen::Map<ConstLike<T, RowMajorMatrix<std::remove_const_t<T>>>, 0, Eigen::OuterStride<>>;

template <class T>
using VectorMap =
    Eigen::Map<ConstLike<T, Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, 1>>>;

template <class T>
MatrixMap<T> map(View<T> view) {
  return {view.data, view.rows, view.cols, Eigen::OuterStride<>(view.stride)};
}

/// An `Array` or a `PaddedMatrix`.
template <class Owner>
auto map(Owner& matrix) -> decltype(map(matrix.view())) {
  return map(matrix.view());
}

/// A column vector.
template <class T>
VectorMap<T> map(T* values, Index size) {
  return {values, size};
}

template <class T, class Allocator>
VectorMap<T> map(std::vector<T, Allocator>& values) {
  return map(values.data(), length(values));
}

template <class T, class Allocator>
VectorMap<const T> map(const std::vector<T, Allocator>& values) {
  return map(values.data(), length(values));
}

}  // namespace ncfast
