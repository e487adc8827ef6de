// A unit on every point: (K + alpha / weight) w + P b = y, with P'w = 0 for the tail's design P.
//
// That system is indefinite, but on the null space of P' it is definite for every kernel. It is
// solved there by Cholesky, at half the cost of a pivoted solve and with leave-one-out errors in
// closed form. Rows are multiplied by the roots of their weights, which makes the ridge `alpha I`.
#pragma once

#include "models/rbf/system.hpp"

namespace ncfast::rbf {

/// The points, and an orthonormal basis of the weighted polynomials on them.
struct Sites {
  /// Throws if there is not the memory for `matrices` kernel matrices.
  Sites(Points all, const Tail& tail, int matrices);

  Points points;
  std::vector<double> root;          ///< Of each weight.
  PaddedMatrix<double> q;            ///< (points, rank)
  PaddedMatrix<double> tail_from_q;  ///< (monomials, rank): the coefficients of each column of `q`.
};

/// The centres of `basis` are the points.
SystemPointer interpolation(std::shared_ptr<const Sites> sites, Basis basis);

/// The derivatives of minus the log marginal likelihood, of the Gaussian process that has this
/// kernel, by the log of each input's width and then of `alpha`. Empty if the system is singular.
std::vector<double> evidence_gradient(const Sites& sites, const Basis& basis, double alpha);

}  // namespace ncfast::rbf
