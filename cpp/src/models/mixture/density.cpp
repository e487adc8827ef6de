#include "models/mixture/density.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "data/rows.hpp"
#include "kernels/gather.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

template <class T>
MissingValues<T> gather_with_missing(const Table& table, Selection rows, const Scaling& scaling,
                                     View<T> out, bool dense, Workspace& scratch) {
  return {out, gather(table, rows, scaling, out, Missing::allow), dense, scratch};
}

// Whether each feature varies, given those before it, by more than `rounding` of its variance.
bool factorise(View<const double> covariance, double rounding, View<double> factor) {
  clear(factor);
  copy(covariance, factor);
  bool sound = cholesky(factor);
  for (Index j = 0; sound && j < factor.rows; ++j)
    sound = factor(j, j) * factor(j, j) > rounding * covariance(j, j);
  return sound;
}

}  // namespace

template <class T>
MixtureBlock<T>::MixtureBlock(const Table& table, Selection selected, const Scaling& scaling,
                              bool dense, Workspace& scratch)
    : rows(scratch.matrix<T>(selected.count, table.cols)),
      missing(gather_with_missing(table, selected, scaling, rows, dense, scratch)),
      x(scratch.matrix<T>(table.cols, selected.count)),
      weights(scratch.take<T>(selected.count)) {
  kernels<ProductKernels<T>>().transpose(rows, x);
  std::fill(std::fill_n(weights, x.cols, T(1)), weights + padded<T>(x.cols), T(0));
}

template <class T>
Density<T>::Density(Gaussians gaussians, Scaling scaling)
    : gaussians_(std::move(gaussians)),
      scaling_(std::move(scaling)),
      log_peaks_(gaussians_.size()),
      means_(gaussians_.means.view()),
      shifts_(means_.rows(), means_.cols()),
      roots_(means_.rows(), gaussians_.covariances.cols()) {
  const Index count = means_.rows(), features = means_.cols();
  for (const double scale : scaling_.scale())
    log_volume_ += log_scales_.emplace_back(std::log(scale));
  if (gaussians_.dense())
    precisions_ = Array<double>(count, features * features);
  else
    log_widths_ = shifts_;
  parallel_for(
      count, double(roots_.size()) * (gaussians_.dense() ? double(features) : 1), [&](Index k) {
        check_interrupt();
        for (Index j = 0; j < features; ++j)
          require(std::abs(gaussians_.means(k, j)) <= largest_value<T> &&
                      gaussians_.variance(k, j) > 0 && std::isnormal(T(gaussians_.variance(k, j))),
                  "the mean or variance of component ", k, " in column ", j,
                  " is too far from the data's scale to compute with");
        const double log_determinant = gaussians_.dense() ? prepare_dense(k) : prepare_diagonal(k);
        log_peaks_[k] = T(std::log(std::max(gaussians_.weights[k], 1e-300)) -
                          (log_determinant + double(features) * log_two_pi) / 2);
      });
}

template <class T>
double Density<T>::prepare_diagonal(Index k) {
  double log_determinant = 0;
  for (Index j = 0; j < means_.cols(); ++j) {
    const double variance = gaussians_.variance(k, j), log_variance = std::log(variance);
    log_widths_(k, j) = T(log_variance + log_two_pi);
    roots_(k, j) = T(1 / std::sqrt(variance));
    shifts_(k, j) = T(roots_(k, j) * gaussians_.means(k, j));
    log_determinant += log_variance;
  }
  return log_determinant;
}

template <class T>
double Density<T>::prepare_dense(Index k) {
  const Index features = means_.cols();
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const View<double> factor = scratch.matrix<double>(features, features),
                     inverse = scratch.matrix<double>(features, features);
  constexpr double rounding = std::numeric_limits<T>::epsilon();
  for (double jitter = 8 * rounding; !factorise(gaussians_.matrix(k), 2 * rounding, factor);
       jitter *= 4) {
    require(jitter < 1e3, "the covariance of component ", k, " is not positive definite");
    for (Index j = 0; j < features; ++j) gaussians_.variance(k, j) *= 1 + jitter;
  }
  invert_upper(factor, inverse);
  for (Index i = 0; i < features; ++i) {
    double shift = 0;
    for (Index j = 0; j <= i; ++j)
      shift += (roots_(k, i * features + j) = T(inverse(j, i))) * gaussians_.means(k, j);
    shifts_(k, i) = T(shift);
  }
  cholesky_inverse(factor, inverse);
  copy(inverse, View<double>{&precisions_(k, 0), features, features, features});
  return log_determinant(factor);
}

template <class T>
double Density<T>::work_per_row() const {
  const auto features = double(means_.cols());
  return double(means_.rows()) * (features * (gaussians_.dense() ? features + 6 : 4) + 40);
}

template <class T>
Components<T> Density<T>::components() const {
  return {log_peaks_.data(), means_.view(), shifts_.view(), roots_.view(), {}, log_widths_.view()};
}

template <class T>
const Completion& Density<T>::fill_missing(MixtureBlock<T>& block, Index row, Index k) const {
  const Completion& completion = complete(block, row, k);
  for (Index a = 0; a < completion.count; ++a)
    block.x(completion.columns[a], row) = T(completion.mean[a]);
  return completion;
}

// Rows that are whitened once see every tied component as a unit sphere.
template <class T>
void Density<T>::tied_joint(View<const T> x, View<T> joint, Workspace& scratch) const {
  constexpr Index band = 24;
  const Index features = x.rows;
  const View<const T> root{roots_.data(), features, features, features};
  const View<T> white = scratch.matrix<T>(features, x.cols);
  for (Index j = 0; j < features; j += band) {
    const Range rows{j, std::min(band, features - j)};
    Product<T>(root.slice(rows), x.slice({0, rows.end()}), white.slice(rows)).run();
  }
  T* const unit = scratch.take<T>(features);
  std::fill_n(unit, features, T(1));
  Components<T> spheres = components();
  spheres.roots = {unit, joint.rows, features, 0};
  kernels<MixtureKernels<T>>().diagonal_joint(spheres, white, false, joint);
}

template <class T>
Posterior<T> Density<T>::posterior(MixtureBlock<T>& block, Workspace& scratch) const {
  const auto& kernel = kernels<MixtureKernels<T>>();
  const View<T> joint = scratch.matrix<T>(means_.rows(), block.x.cols);
  T* const log_density = scratch.take<T>(block.x.cols);
  if (gaussians_.type == CovarianceType::tied && !block.missing.any()) {
    tied_joint(block.x, joint, scratch);
  } else if (gaussians_.dense()) {
    // p(observed) = p(observed, missing) / p(missing | observed), taken at the latter's mean.
    T* const log_peaks = log_density;
    for (Index k = 0; k < joint.rows; ++k) {
      if (work_per_row() * double(joint.cols) > 1e8) check_interrupt();
      for (const int row : block.missing) log_peaks[row] = T(fill_missing(block, row, k).log_peak);
      kernel.dense_joint(components(), k, block.x, joint.row(k));
      for (const int row : block.missing) joint(k, row) -= log_peaks[row];
    }
  } else {
    kernel.diagonal_joint(components(), block.x, block.missing.any(), joint);
  }
  kernel.share_out(joint, block.weights, log_density);
  return {joint, log_density};
}

template <class T>
void Density<T>::add_moments(MixtureBlock<T>& block, View<const T> shares,
                             const std::vector<double>& floor, View<double> moments,
                             Workspace& scratch) const {
  const auto& kernel = kernels<MixtureKernels<T>>();
  const Index features = means_.cols();
  if (!gaussians_.dense()) {
    Components<T> bare = components();
    const View<T> variances = scratch.matrix<T>(shares.rows, features);
    for (Index k = 0; block.missing.any() && k < shares.rows; ++k)
      for (Index j = 0; j < features; ++j)
        variances(k, j) = T(std::max(gaussians_.covariances(k, j) - floor[j], 0.0));
    bare.variances = variances;
    return kernel.add_diagonal_moments(bare, block.x, block.missing.any(), shares, moments);
  }
  for (Index k = 0; k < shares.rows; ++k) {
    check_interrupt();
    const View<double> second{&moments(k, 1 + features), features, features, features};
    for (const int row : block.missing) {
      const double share = shares(k, row);
      if (share <= 1e-30 * block.weights[row]) continue;  // Another component's filling will do.
      const Completion& completion = fill_missing(block, row, k);
      for (Index a = 0; a < completion.count; ++a) {
        const int j = completion.columns[a];
        second(j, j) += share * std::max(completion.covariance(a, a) - floor[j], 0.0);
        for (Index b = a + 1; b < completion.count; ++b)
          second(j, completion.columns[b]) += share * completion.covariance(a, b);
      }
    }
    kernel.add_dense_moments(&means_(k, 0), block.x, shares.row(k), moments.row(k));
  }
}

template <class T>
double Density<T>::log_jacobian(const MixtureBlock<T>& block, Index row) const {
  double sum = log_volume_;
  if (block.missing.any())
    for (Index a = 0; a < block.missing.count(row); ++a)
      sum -= log_scales_[block.missing.columns(row)[a]];
  return sum;
}

template struct MixtureBlock<float>;
template struct MixtureBlock<double>;
template class Density<float>;
template class Density<double>;

}  // namespace ncfast
