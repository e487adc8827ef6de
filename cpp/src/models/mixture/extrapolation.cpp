#include "models/mixture/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;

Eigen::VectorXd flatten(const Gaussians& g) {
  Eigen::VectorXd flat(g.size() + g.means.size() + g.covariances.size());
  double* next = std::copy(g.weights.begin(), g.weights.end(), flat.data());
  next = std::copy(g.means.begin(), g.means.end(), next);
  std::copy(g.covariances.begin(), g.covariances.end(), next);
  return flat;
}

void unflatten(const Eigen::VectorXd& flat, Gaussians& g) {
  map(g.weights) = flat.head(g.size());
  map(g.means.data(), g.means.size()) = flat.segment(g.size(), g.means.size());
  map(g.covariances.data(), g.covariances.size()) = flat.tail(g.covariances.size());
}

// Whether each weight and covariance has gone less than half way from `last` to its limit.
bool is_safe(const Gaussians& g, const Gaussians& last, const std::vector<double>& floor) {
  PaddedMatrix<double> margin(g.dense() ? g.features() : 0, g.features());
  for (Index k = 0; k < g.size(); ++k) {
    check_interrupt();
    // Just under a half, so that a variance that sits on its floor passes.
    const Eigen::VectorXd room =
        map(g.variances(k)).col(0) - 0.4999 * (map(last.variances(k)).col(0) + map(floor));
    if (!(g.weights[k] > last.weights[k] / 2 && (room.array() > 0).all())) return false;
    if (!g.dense()) continue;
    map(margin) = map(g.matrix(k)) - map(last.matrix(k)) / 2;
    map(margin).diagonal() = room;
    if (!cholesky(margin.view())) return false;
  }
  return true;
}

}  // namespace

std::optional<Gaussians> Extrapolation::leap(const Gaussians& iterate,
                                             const std::vector<double>& floor) {
  path_.push_back(iterate);
  if (path_.size() < 3) return {};
  const Eigen::VectorXd x0 = flatten(path_[0]), x1 = flatten(path_[1]), x2 = flatten(path_[2]);
  path_.clear();
  const Eigen::VectorXd r = x1 - x0, v = x2 - 2 * x1 + x0;
  if (v.squaredNorm() == 0) return {};
  Gaussians ahead = iterate;
  for (double s = std::min(r.norm() / v.norm(), longest_stride_); s > least_stride; s /= 2) {
    unflatten(x0 + s * (2 * r + s * v), ahead);
    if (!is_safe(ahead, iterate, floor)) continue;
    map(ahead.weights) /= map(ahead.weights).sum();
    if (s == longest_stride_) longest_stride_ *= stride_growth;
    last_stride_ = s;
    return ahead;
  }
  return {};
}

void Extrapolation::overshot() { longest_stride_ = std::max(2.0, last_stride_ / stride_growth); }

}  // namespace ncfast
