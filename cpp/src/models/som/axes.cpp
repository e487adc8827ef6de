#include "models/som/axes.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

// Iterating on a whole line of directions costs no more than on two, and converges far sooner.
constexpr Index most_directions = line_size<double>;
constexpr int iterations = 8;

using ColumnMap = Eigen::Map<Eigen::VectorXd, 0, Eigen::InnerStride<>>;

ColumnMap column(PaddedMatrix<double>& matrix, Index j) {
  return {&matrix(0, j), matrix.rows(), Eigen::InnerStride<>(matrix.view().stride)};
}

// Gram-Schmidt. A column that depends on the earlier ones becomes zero.
void orthonormalise(PaddedMatrix<double>& basis) {
  for (Index j = 0; j < basis.cols(); ++j) {
    ColumnMap next = column(basis, j);
    const double largest = next.cwiseAbs().maxCoeff();
    if (largest == 0) continue;
    next /= largest;
    for (int repeat = 0; repeat < 2; ++repeat)
      for (Index i = 0; i < j; ++i) next -= next.dot(column(basis, i)) * column(basis, i);
    const double rest = next.norm();
    next *= rest > 1e-13 ? 1 / rest : 0;
  }
}

}  // namespace

// Subspace iteration, which needs no matrix of a.cols squared.
Array<double> leading_axes(View<const double> a) {
  const Index directions = std::min(a.cols, most_directions);
  PaddedMatrix<double> basis(a.cols, directions), image(a.rows, directions);
  Random random;
  for (Index i = 0; i < a.cols; ++i)
    for (Index j = 0; j < directions; ++j) basis(i, j) = random.uniform(-1, 1);
  for (int left = directions == a.cols ? 0 : iterations;; --left) {
    orthonormalise(basis);
    run_blocked(Product<double>(a, basis.view(), image.view()));
    if (left == 0) break;
    run_blocked(Product<double>(transposed(a), image.view(), basis.view()));
  }
  PaddedMatrix<double> gram(directions, directions);
  add_gram(image.view(), gram.view());
  const SymmetricEigen eigen = symmetric_eigen(gram.view());

  Array<double> axes(2, a.cols);
  for (Index k = 0; k < std::min<Index>(2, directions); ++k) {
    if (eigen.values[k] <= 1e-13 * eigen.values[0]) break;
    auto axis = axes.eigen().row(k);
    for (Index j = 0; j < directions; ++j)
      axis += eigen.vectors(k, j) * column(basis, j).transpose();
    Index largest = 0;
    for (Index i = 1; i < a.cols; ++i)  // The margin keeps rounding from settling a tie.
      if (std::abs(axis[i]) > 1.0001 * std::abs(axis[largest])) largest = i;
    axis *= std::copysign(std::sqrt(eigen.values[k]), axis[largest]);
  }
  return axes;
}

}  // namespace ncfast
