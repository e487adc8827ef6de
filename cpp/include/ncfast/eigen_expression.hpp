// What makes an `Array` an Eigen matrix in the caller's code. None of it holds data or is compiled
// into the library, so the two may be built with different flags.
#pragma once

#include <Eigen/Core>
#include <ncfast/view.hpp>

namespace ncfast {

/// What `predict` and its kin return, unless another Eigen type is named: `predict<MatrixXd>(x)`.
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
class Array;

}  // namespace ncfast

namespace Eigen::internal {

template <class T>
struct traits<ncfast::Array<T>> : traits<Map<ncfast::RowMajorMatrix<T>>> {
  enum { Flags = traits<Map<ncfast::RowMajorMatrix<T>>>::Flags | NestByRefBit };
};

template <class T>
struct evaluator<ncfast::Array<T>> : evaluator<Map<ncfast::RowMajorMatrix<T>>> {
  using XprType = ncfast::Array<T>;

  explicit evaluator(const ncfast::Array<T>& array)
      : evaluator<Map<ncfast::RowMajorMatrix<T>>>(const_cast<ncfast::Array<T>&>(array).eigen()) {}
};

}  // namespace Eigen::internal

/// Eigen's matrices let a source with this base write itself into them, which allows it to have
/// another scalar type.
template <class T>
class Eigen::ReturnByValue<ncfast::Array<T>> : public Eigen::MatrixBase<ncfast::Array<T>> {
 public:
  template <class Target>
  void evalTo(Target& target) const {
    target = this->derived().eigen().template cast<typename Target::Scalar>();
  }
};

namespace ncfast {

/// The empty base of `Array`.
template <class T>
class EigenExpression : public Eigen::ReturnByValue<Array<T>> {
 public:
  using Nested = const Array<T>&;

  Index innerStride() const { return 1; }
  Index outerStride() const { return this->derived().cols(); }
  T& coeffRef(Index i) { return this->derived()[i]; }
  const T& coeffRef(Index i) const { return this->derived()[i]; }
  T& coeffRef(Index i, Index j) { return this->derived()(i, j); }
  const T& coeffRef(Index i, Index j) const { return this->derived()(i, j); }

 protected:
  EigenExpression() = default;
  EigenExpression(const EigenExpression&) = default;
  /// Eigen's own assignment would copy the cells, which the array does itself.
  EigenExpression& operator=(const EigenExpression&) noexcept { return *this; }
};

}  // namespace ncfast
