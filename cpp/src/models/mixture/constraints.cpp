#include "models/mixture/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "base/parallel.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/mixture/plan.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;
using Variances = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::RowVectorXd pooled_covariance(const Gaussians& g) {
  return map(g.weights).transpose().lazyProduct(map(g.covariances));
}

View<const double> as_square(const Eigen::RowVectorXd& cells, Index side) {
  return {cells.data(), side, side, side};
}

// Infinite unless the matrix is positive definite.
double log_det(PaddedMatrix<double> matrix) {
  return cholesky(matrix.view()) ? log_determinant(matrix.view()) : HUGE_VAL;
}

// The likeliest variances along fixed axes, given those `seen`: (components, features).
Variances share_variances(const Variances& seen, const std::vector<double>& weights, Letters is) {
  const auto w = map(weights).array();
  const auto pool = [&](const Variances& each) -> Variances {
    return (each.colwise() * w).colwise().sum().replicate(seen.rows(), 1);
  };
  if (is.shape == 'I') {
    const Variances spheres = seen.rowwise().mean().replicate(1, seen.cols());
    return is.volume == 'E' ? pool(spheres) : spheres;
  }
  if (is.volume == is.shape) return is.volume == 'E' ? pool(seen) : seen;
  if (is.volume == 'E') {
    const Eigen::ArrayXd volumes = seen.log().rowwise().mean().exp();
    return seen.colwise() * ((w * volumes).sum() / volumes);
  }
  // One shape at several volumes has no closed form, so each is fitted to the other in turn.
  Variances shape = pool(seen);
  Eigen::ArrayXd volumes = (seen / shape).rowwise().mean();
  for (int turn = 0; turn < shape_turns; ++turn) {
    shape = pool(seen.colwise() / volumes);
    volumes = (seen / shape).rowwise().mean();
  }
  return shape.colwise() * volumes;
}

template <class Vector>
void rotate(Vector a, Vector b, double cosine, double sine) {
  for (Index i = 0; i < a.size(); ++i)
    std::tie(a[i], b[i]) = std::pair(cosine * a[i] + sine * b[i], cosine * b[i] - sine * a[i]);
}

// One sweep of Flury and Gautschi's kind: each pair of `axes` turns in its plane to the angle that
// is likeliest under these `variances`. `turned` has the covariances along the axes.
void sweep_axes(const Variances& variances, Gaussians& turned, Array<double>& axes) {
  const Variances pull = variances.inverse().colwise() * map(turned.weights).array();
  for (Index i = 0; i < axes.rows(); ++i)
    for (Index j = i + 1; j < axes.rows(); ++j) {
      double along = 0, across = 0;
      for (Index k = 0; k < turned.size(); ++k) {
        const View<double> s = turned.matrix(k);
        along += (pull(k, j) - pull(k, i)) * (s(i, i) - s(j, j));
        across += (pull(k, j) - pull(k, i)) * 2 * s(i, j);
      }
      const double angle = std::atan2(across, along) / 2;
      if (std::abs(angle) < 1e-9) continue;
      const double cosine = std::cos(angle), sine = std::sin(angle);
      rotate(map(axes).row(i), map(axes).row(j), cosine, sine);
      for (Index k = 0; k < turned.size(); ++k) {
        auto s = map(turned.matrix(k));
        rotate(s.row(i), s.row(j), cosine, sine);
        rotate(s.col(i), s.col(j), cosine, sine);
      }
    }
}

// Rounding must not leave a variance at or below zero.
Variances positive(Variances variances) {
  for (Index k = 0; k < variances.rows(); ++k)
    variances.row(k) = variances.row(k).max(1e-15 * variances.row(k).maxCoeff());
  return variances;
}

Variances diagonals(const Gaussians& g) {
  Variances variances(g.size(), g.features());
  for (Index k = 0; k < g.size(); ++k) variances.row(k) = map(g.variances(k)).transpose();
  return variances;
}

Array<double> to_array(const Variances& values) {
  return Array<double>(
      View<const double>{values.data(), values.rows(), values.cols(), values.cols()});
}

double cost_of(const Variances& fitted, const Variances& seen, const std::vector<double>& weights) {
  return ((fitted.log() + seen / fitted).rowwise().sum() * map(weights).array()).sum();
}

// A direction in which the floor is all the variance doubles the determinant if the floor doubles.
template <class T>
double flat_directions(const Gaussians& g, Index k, const std::vector<double>& floor) {
  const auto variances = map(g.variances(k)).col(0).array();
  const Eigen::ArrayXd added =
      map(floor).array().max(4 * std::numeric_limits<T>::epsilon() * variances);
  if (!g.dense()) return (added / variances).log1p().sum() / std::log(2.0);
  PaddedMatrix<double> wider(g.matrix(k));
  map(wider).diagonal() += added.matrix();
  const double bare = log_det(PaddedMatrix<double>(g.matrix(k)));
  return std::isinf(bare) ? double(g.features()) : (log_det(wider) - bare) / std::log(2.0);
}

}  // namespace

// A component of a few rows, such as a far outlier, has no covariance of its own to offer.
ConstrainedCovariances::ConstrainedCovariances(Gaussians free, Gaussians previous,
                                               const Scaling& scaling, double rows)
    : units_(scaling.scale()), free_(std::move(free)), previous_(std::move(previous)), rows_(rows) {
  map(units_) = (map(units_) / map(units_).maxCoeff()).cwiseMax(least_unit);
  scale_covariances(free_, units_);
  scale_covariances(previous_, units_);
  const auto weights = map(free_.weights).array();
  const double least = std::min(least_own_rows / rows, weights.maxCoeff());
  if (weights.minCoeff() >= least) return;
  const Eigen::RowVectorXd large = (weights >= least).select(weights, 0).transpose();
  const Eigen::RowVectorXd pooled = large.lazyProduct(map(free_.covariances)) / large.sum();
  for (Index k = 0; k < free_.size(); ++k)
    if (weights[k] < least) map(free_.covariances).row(k) = pooled;
}

ConstrainedCovariances::Fit ConstrainedCovariances::fit_shared_axes(Letters letters) {
  const Index features = free_.features();
  if (first_axes_.empty())
    first_axes_ = Array<double>(
        symmetric_eigen(as_square(pooled_covariance(previous_), features)).vectors.view());
  Array<double> axes = first_axes_;
  Gaussians turned = free_;
  for (Index k = 0; k < free_.size(); ++k)
    map(turned.matrix(k)) =
        map(axes).lazyProduct(map(free_.matrix(k))).eval().lazyProduct(map(axes).transpose());
  // Under the same constraints EM's passes carry the search on.
  const Letters before = letters_of(previous_.constraints);
  const int sweeps = before.orientation == 'E' && before.shape == letters.shape ? 1 : fresh_sweeps;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    check_interrupt();
    sweep_axes(share_variances(positive(diagonals(turned)), free_.weights, letters), turned, axes);
  }
  const Variances seen = positive(diagonals(turned));
  const Variances fitted = share_variances(seen, free_.weights, letters);
  return {to_array(fitted), std::move(axes), cost_of(fitted, seen, free_.weights)};
}

ConstrainedCovariances::Fit ConstrainedCovariances::fit(Letters letters) {
  if (letters.orientation == 'E') return fit_shared_axes(letters);
  const Index features = free_.features();
  if (letters.orientation == 'V' && own_axes_.empty()) {
    own_variances_ = Array<double>(free_.size(), features);
    own_axes_ = Array<double>(free_.size() * features, features);
    for (Index k = 0; k < free_.size(); ++k) {
      check_interrupt();
      const SymmetricEigen eigen = symmetric_eigen(free_.matrix(k));
      map(own_variances_).row(k) = map(eigen.values);
      copy(eigen.vectors.view(), own_axes_.view().slice({k * features, features}));
    }
  }
  const Variances seen =
      letters.orientation == 'V' ? positive(map(own_variances_)) : diagonals(free_);
  const Variances fitted = share_variances(seen, free_.weights, letters);
  return {to_array(fitted), {}, cost_of(fitted, seen, free_.weights)};
}

// Tied and free covariances need no axes, so they are quick in any number of features.
double ConstrainedCovariances::cost(CovarianceType constraints) {
  const Index features = free_.features();
  if (constraints == CovarianceType::eee)
    return log_det(PaddedMatrix<double>(as_square(pooled_covariance(free_), features))) +
           double(features);
  if (constraints != CovarianceType::vvv) return fit(letters_of(constraints)).cost;
  double sum = double(features);
  for (Index k = 0; k < free_.size(); ++k)
    sum += free_.weights[k] * log_det(PaddedMatrix<double>(free_.matrix(k)));
  return sum;
}

Gaussians ConstrainedCovariances::under(CovarianceType constraints) {
  Gaussians g = in_units(constraints);
  std::vector<double> back = units_;
  map(back) = map(back).cwiseInverse();
  scale_covariances(g, back);
  return g;
}

Gaussians ConstrainedCovariances::in_units(CovarianceType constraints) {
  Gaussians g = free_;
  g.constraints = constraints;
  if (constraints == CovarianceType::eee) map(g.covariances).rowwise() = pooled_covariance(free_);
  if (constraints == CovarianceType::eee || constraints == CovarianceType::vvv) return g;
  const Letters letters = letters_of(constraints);
  const Fit fitted = fit(letters);
  const Index features = g.features();
  for (Index k = 0; k < g.size(); ++k) {
    const auto variances = map(fitted.variances).row(k).asDiagonal();
    if (letters.orientation == 'I') {
      map(g.matrix(k)) = variances;
      continue;
    }
    const auto axes = map(letters.orientation == 'E'
                              ? fitted.axes.view()
                              : std::as_const(own_axes_).view().slice({k * features, features}));
    map(g.matrix(k)) = (axes.transpose() * variances).eval().lazyProduct(axes);
    mirror_upper(g.matrix(k));
  }
  return g;
}

bool ConstrainedCovariances::supported(CovarianceType constraints) const {
  const Letters is = letters_of(constraints);
  if (is.orientation == 'I') return true;
  const bool needs_axes = constraints != CovarianceType::eee && constraints != CovarianceType::vvv;
  if (needs_axes && (free_.features() > most_rotated_features || free_.size() == 1)) return false;
  const double needed = turning_rows_per_feature * double(free_.features()) + spare_rows;
  if (is.shape == 'E' && is.orientation == 'E') return rows_ - double(free_.size()) >= needed;
  return rows_ >= needed && std::all_of(free_.weights.begin(), free_.weights.end(), [&](double w) {
           return w * rows_ >= needed || w * rows_ < least_own_rows;
         });
}

std::vector<CovarianceType> ConstrainedCovariances::ranked() {
  std::vector<std::pair<double, CovarianceType>> scored;
  for (int number = int(CovarianceType::eii); number <= int(CovarianceType::vvv); ++number) {
    const auto constraints = CovarianceType(number);
    if (!supported(constraints)) continue;
    const auto count = double(covariance_parameters(constraints, free_.size(), free_.features()));
    // Where constraints coincide, as in one feature, the first name stands whatever the rounding.
    const double bic = rows_ * (cost(constraints) + 1e-9 * number) + count * std::log(rows_);
    if (std::isfinite(bic)) scored.emplace_back(bic, constraints);
  }
  std::sort(scored.begin(), scored.end());
  std::vector<CovarianceType> order;
  for (const auto& entry : scored) order.push_back(entry.second);
  return order;
}

Gaussians merged(const Gaussians& g) {
  Gaussians whole(g.type, Array<double>(1, g.features()), 0);
  map(whole.means) = map(g.weights).transpose().lazyProduct(map(g.means));
  map(whole.covariances) = pooled_covariance(g);
  for (Index k = 0; k < g.size(); ++k) {
    const Eigen::RowVectorXd offset = map(g.means).row(k) - map(whole.means);
    if (g.dense())
      map(whole.matrix(0)) += g.weights[k] * offset.transpose().lazyProduct(offset);
    else
      map(whole.covariances) += g.weights[k] * offset.cwiseAbs2();
  }
  return whole;
}

// The conditional variances are the squared pivots of Cholesky's factor.
void widen(Gaussians& g, const std::vector<double>& least) {
  if (least.empty()) return;
  if (g.type == CovarianceType::spherical)
    map(g.covariances) = map(g.covariances).cwiseMax(map(least).mean());
  const Index features = g.features();
  RowMajorMatrix<double> lower(g.dense() ? features : 0, features);
  for (Index k = 0; k < g.size() && g.type != CovarianceType::spherical; ++k)
    for (Index j = 0; j < features; ++j) {
      double pivot = g.variance(k, j);
      if (g.dense()) {
        if (j % 64 == 0) check_interrupt();
        for (Index i = 0; i < j; ++i)
          lower(j, i) =
              (g.matrix(k)(j, i) - lower.row(j).head(i).dot(lower.row(i).head(i))) / lower(i, i);
        pivot -= lower.row(j).head(j).squaredNorm();
        lower(j, j) = std::sqrt(std::max({pivot, least[j], 1e-12 * g.variance(k, j)}));
      }
      if (least[j] > 0) g.variance(k, j) += std::max(least[j] - pivot, 0.0);
    }
}

template <class T>
std::vector<Index> flat_components(const Gaussians& g, const std::vector<double>& floor) {
  std::vector<Index> flat;
  if (g.size() == 1) return flat;
  const double shared = flat_directions<T>(merged(g), 0, floor);
  for (Index k = 0; k < g.size(); ++k)
    if (flat_directions<T>(g, k, floor) > shared + 0.5) flat.push_back(k);
  return flat;
}

template std::vector<Index> flat_components<float>(const Gaussians&, const std::vector<double>&);
template std::vector<Index> flat_components<double>(const Gaussians&, const std::vector<double>&);

}  // namespace ncfast
