// Squared distances to fixed prototypes, as |x - w|^2 or as |(x - w) omega|^2. A missing value in x
// leaves its feature out of the difference, and the sum is then multiplied by features / present.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "kernels/product.hpp"
#include "linalg/eigen.hpp"
#include "search/nearest.hpp"

namespace ncfast {

/// Writes x - w, with zeros where x is missing.
template <class T>
void subtract_present(const T* x, const T* w, Index features, T* out) {
  for (Index j = 0; j < features; ++j) out[j] = x[j] == x[j] ? x[j] - w[j] : T(0);
}

template <class T>
T squared_length(const T* values, Index size) {
  return Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>>(values, size).squaredNorm();
}

template <class T>
Index count_present(const T* row, Index features) {
  return std::count_if(row, row + features, [](T value) { return value == value; });
}

template <class T>
class LvqMetric {
 public:
  LvqMetric() = default;
  /// Copies `prototypes` (prototypes, features) and `omega` (features, rank), which may be empty.
  LvqMetric(View<const T> prototypes, View<const T> omega) {
    if (omega.cols == 0) {
      images_ = Prototypes<T>(prototypes);
      return;
    }
    prototypes_ = PaddedMatrix<T>(prototypes);
    omega_ = PaddedMatrix<T>(omega);
    const Workspace::Frame frame(thread_scratch());
    images_ = Prototypes<T>(project(prototypes, thread_scratch()));
  }

  Index size() const { return images_.size(); }
  bool euclidean() const { return omega_.cols() == 0; }
  double work_per_row() const {
    return 3.0 * double(size() + omega_.rows() + 16) * double(images_.features() + 8);
  }
  Winner<T> least(const T* distances) const { return images_.least(distances); }

  /// `rows` times omega.
  View<const T> project(View<const T> rows, Workspace& scratch) const {
    if (euclidean()) return rows;
    const View<T> images = scratch.matrix<T>(rows.rows, omega_.cols());
    Product<T>(rows, omega_.view(), images).run();
    return images;
  }

  /// Calls `body(i, distances)` for each row i that is not wholly missing. `body` may change the
  /// padded distances.
  template <class Body>
  void each_row(View<const T> rows, Workspace& scratch, Body body) const {
    T* distances = scratch.take<T>(size());
    const View<const T> images = project(rows, scratch);
    // Taken even if no row has a missing value, so that a workspace made with a whole row is large
    // enough.
    const Index held = std::min<Index>(prototypes_.rows(), 48);
    const View<T> differences = scratch.matrix<T>(held, rows.cols);
    const View<T> projected = scratch.matrix<T>(held, omega_.cols());
    for (Index i = 0; i < rows.rows; ++i)
      if (euclidean() || !std::isnan(images(i, 0))
              ? images_.distances(images.row(i), distances)
              : distances_with_missing(rows.row(i), differences, projected, distances))
        body(i, distances);
  }

 private:
  bool distances_with_missing(const T* row, View<T> differences, View<T> projected, T* out) const {
    const Index features = omega_.rows(), present = count_present(row, features);
    if (present == 0) return false;
    std::fill(out + size(), out + padded<T>(size()), T(INFINITY));
    for (Index first = 0; first < size(); first += differences.rows) {
      const Range part{0, std::min(differences.rows, size() - first)};
      for (Index k = 0; k < part.count; ++k)
        subtract_present(row, prototypes_.row(first + k), features, differences.row(k));
      Product<T>(differences, omega_.view(), projected.slice(part)).run();
      for (Index k = 0; k < part.count; ++k)
        out[first + k] =
            squared_length(projected.row(k), projected.cols) * T(features) / T(present);
    }
    return true;
  }

  Prototypes<T> images_;
  PaddedMatrix<T> prototypes_, omega_;
};

}  // namespace ncfast
