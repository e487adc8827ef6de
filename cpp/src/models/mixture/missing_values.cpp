// With precision P, missing cells m and observed cells o, the missing cells have the covariance
// C = inverse(P_mm) and the mean mu_m - C P_mo (x_o - mu_o): only a matrix over the missing
// cells is inverted.
#include "models/mixture/missing_values.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

// Gauss-Jordan elimination in place, for a positive definite matrix; returns its log-determinant.
// Most rows lack a cell or two, a size at which the blocked factorisations are all overhead.
double invert(View<double> a, double* least_pivots) {
  for (Index p = 0; p < a.rows; ++p) least_pivots[p] = 1e-16 * a(p, p);
  double log_determinant = 0, product = 1;
  for (Index p = 0; p < a.rows; ++p) {
    const double pivot = std::max(a(p, p), least_pivots[p]), inverse = 1 / pivot;
    product *= pivot;
    if (product > 1e50 || product < 1e-50) log_determinant += std::log(std::exchange(product, 1));
    a(p, p) = 1;
    for (Index j = 0; j < a.rows; ++j) a(p, j) *= inverse;
    for (Index i = 0; i < a.rows; ++i) {
      if (i == p) continue;
      const double factor = std::exchange(a(i, p), 0);
      for (Index j = 0; j < a.rows; ++j) a(i, j) -= factor * a(p, j);
    }
  }
  return log_determinant + std::log(product);
}

double dot(const double* a, const double* b, Index size) { return map(a, size).dot(map(b, size)); }

}  // namespace

template <class T>
MissingValues<T>::MissingValues(View<const T> block, bool has_missing, bool dense,
                                Workspace& scratch)
    : block_(block),
      rows_(scratch.take<int>(block.rows)),
      columns_(scratch.matrix<int>(block.rows, block.cols + 2)),
      offset_(scratch.take<double>(block.cols)),
      pull_(scratch.take<double>(block.cols)),
      mean_(scratch.take<double>(block.cols)),
      covariance_(scratch.take<double>(dense ? block.cols * block.cols : 0)) {
  if (!has_missing) return;
  for (int i = 0; i < block.rows; ++i) {
    int found = 0;
    for (int j = 0; j < block.cols; ++j) {
      columns_(i, 1 + found) = j;
      found += std::isnan(block(i, j));
    }
    columns_(i, 0) = found;
    if (found > 0) rows_[size_++] = i;
  }
  if (!dense) return;
  std::sort(rows_, rows_ + size_, [&](int a, int b) {
    int* const last = &columns_(a, 1 + count(a));
    const auto [left, right] = std::mismatch(columns_.row(a), last, columns_.row(b));
    return left == last ? a < b : *left < *right;
  });
}

template <class T>
const Completion& MissingValues<T>::complete(Index row, const double* mean,
                                             const double* precision) {
  const Index features = block_.cols, m = count(row);
  const int* missing = columns(row);
  const View<double> covariance{covariance_, m, m, m};
  if (m * features > 4096) check_interrupt();
  if (precision != precision_ || m != last_.count ||
      !std::equal(missing, missing + m, last_.columns)) {
    for (Index a = 0; a < m; ++a)
      for (Index b = 0; b < m; ++b)
        covariance(a, b) = precision[missing[a] * features + missing[b]];
    precision_ = precision;
    last_ = {m, missing, mean_, covariance,
             (invert(covariance, pull_) - double(m) * log_two_pi) / 2};
  }
  for (Index j = 0; j < features; ++j) offset_[j] = block_(row, j) - mean[j];
  for (Index a = 0; a < m; ++a) offset_[missing[a]] = 0;
  for (Index a = 0; a < m; ++a)
    pull_[a] = dot(precision + missing[a] * features, offset_, features);
  for (Index a = 0; a < m; ++a) mean_[a] = mean[missing[a]] - dot(covariance.row(a), pull_, m);
  return last_;
}

template class MissingValues<float>;
template class MissingValues<double>;

}  // namespace ncfast
