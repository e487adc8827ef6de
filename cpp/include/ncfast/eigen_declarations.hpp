// Stands in for eigen_expression.hpp while the library itself is compiled, so that only the sources
// that compute with Eigen have to parse it.
#pragma once

namespace Eigen {

template <class Scalar, int Rows, int Cols, int Order, int MaxRows, int MaxCols>
class Matrix;
template <class Plain, int Alignment, class Strides>
class Map;
template <int Outer, int Inner>
class Stride;
template <class Derived>
class DenseBase;

namespace internal {
template <class Derived>
struct has_direct_access;
}

}  // namespace Eigen

namespace ncfast {

template <class T>
using Matrix = Eigen::Matrix<T, -1, -1, 0, -1, -1>;

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, -1, -1, 1, -1, -1>;

template <class T>
class EigenExpression {};

}  // namespace ncfast
