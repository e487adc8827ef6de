#include "search/subspace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

// Rows that are bounded at once: their bounds stay in the cache.
constexpr Index sketched_rows = 24;

// Gram-Schmidt, twice over for the sake of rounding. A row that adds no direction becomes zero.
void orthonormalise(View<double> vectors) {
  auto all = map(vectors);
  for (Index i = 0; i < vectors.rows; ++i) {
    auto vector = all.row(i);
    const double length = vector.norm();
    for (int round = 0; round < 2; ++round)
      for (Index earlier = 0; earlier < i; ++earlier)
        vector -= vector.dot(all.row(earlier)) * all.row(earlier);
    if (const double rest = vector.norm(); rest > 1e-6 * length && rest > 1e-100)
      vector /= rest;
    else
      vector.setZero();
  }
}

}  // namespace

template <class T>
Subspace<T>::Subspace(View<const T> prototypes, Isa isa)
    : products_(kernels_for<ProductKernels<T>>(isa)),
      shortlists_(kernels_for<ShortlistKernels<T>>(isa)) {
  const Index size = prototypes.rows, features = prototypes.cols;
  // The two products of a search cost as much as axes / `even` of a full one.
  const Index even = size * features / (size + features);
  const Index count = std::min<Index>(even / 8 / 16 * 16, 96);
  if (count == 0 || features > 8192) return;
  // A coordinate is off by at most (features + 4) epsilon / 2 times the point's length, and all of
  // them by d = sqrt(count) times that. So a squared length in the subspace is off by less than 3 d
  // of the whole, and twice the product of two sketches by less than 3 d (|x|^2 + |w|^2).
  slack_ =
      T(2 * std::sqrt(double(count)) * double(features + 4)) * std::numeric_limits<T>::epsilon();
  find_axes(prototypes, count);

  PaddedMatrix<T> sketches(size, count + 1);
  squared_lengths_.assign(divide_up(size, shortlist_group) * shortlist_group,
                          std::numeric_limits<T>::infinity());
  sketch(prototypes, sketches.view(), squared_lengths_.data());
  sketches_ = {count + 1, length(squared_lengths_)};
  double whole = 0, outside = 0;
  for (Index k = 0; k < size; ++k) {
    for (Index j = 0; j <= count; ++j) sketches_(j, k) = -2 * sketches(k, j);
    whole += squared_lengths_[k];
    outside += double(sketches(k, count)) * sketches(k, count);
    squared_lengths_[k] *= 1 - slack_;
  }
  if (!(outside < 0.4 * whole)) *this = {};
}

// Subspace iteration from evenly spaced prototypes. Any orthonormal axes give true bounds, so
// two rounds are enough.
template <class T>
void Subspace<T>::find_axes(View<const T> prototypes, Index count) {
  PaddedMatrix<T> directions(count, prototypes.cols), coordinates(prototypes.rows, count);
  for (Index j = 0; j < count; ++j)
    copy(prototypes.slice({j * prototypes.rows / count, 1}), directions.view().slice({j, 1}));
  axes_ = {prototypes.cols, count};
  for (int round = 0;; ++round) {
    check_interrupt();
    PaddedMatrix<double> exact(directions.view());
    orthonormalise(exact.view());
    map(axes_) = map(exact).transpose().template cast<T>();
    if (round == 2) return;
    products_.multiply({prototypes, axes_.view(), coordinates.view()});
    products_.multiply({transposed(coordinates.view()), prototypes, directions.view()});
  }
}

// The length of the rest is rounded up, which can only lower a bound.
template <class T>
void Subspace<T>::sketch(View<const T> points, View<T> sketches, T* squared_lengths) const {
  const Index count = axes_.cols();
  const T flushed = T(4 * points.cols) * std::numeric_limits<T>::min();
  products_.multiply({points, axes_.view(), sketches.columns({0, count})});
  for (Index i = 0; i < points.rows; ++i) {
    squared_lengths[i] = shortlists_.squared_length(points.row(i), points.cols);
    const T inside = shortlists_.squared_length(sketches.row(i), count);
    sketches(i, count) = std::sqrt((1 + slack_) * squared_lengths[i] - inside + flushed);
  }
}

template <class T>
void Subspace<T>::screen(const Screen<T>& job, Workspace& scratch) const {
  const Workspace::Frame frame(scratch);
  const Index features = job.rows.cols, size = sketches_.cols();
  const View<T> rows = scratch.matrix<T>(sketched_rows, features);
  const View<T> sketches = scratch.matrix<T>(sketched_rows, sketches_.rows());
  const View<T> bounds = scratch.matrix<T>(sketched_rows, size);
  T* const room = scratch.take<T>(size / shortlist_group + shortlist_group);
  T squared_lengths[sketched_rows];
  for (Index i = 0; i < job.count; ++i) job.winner[job.listed[i]] = -1;
  // One distance costs about as much as eight in a full product.
  for (Index first = 0, measured = 0; first < job.count && 8 * measured <= first * size;
       first += sketched_rows) {
    const Range part{0, std::min(sketched_rows, job.count - first)};
    const int* const listed = job.listed + first;
    for (Index i = 0; i < part.count; ++i)
      std::copy_n(job.rows.row(listed[i]), padded<T>(features), rows.row(i));
    sketch(rows.slice(part), sketches.slice(part), squared_lengths);
    products_.multiply(Product<T>(sketches, sketches_.view(), bounds.slice(part))
                           .plus_row(squared_lengths_.data()));
    for (Index i = 0; i < part.count; ++i) {
      const Shortlisted<T> found =
          shortlists_.search({rows.row(i), squared_lengths[i], job.prototypes, bounds.row(i),
                              (1 - slack_) * squared_lengths[i], room});
      job.winner[listed[i]] = found.winner;
      if (job.clearance) job.clearance[listed[i]] = found.clearance;
      measured += found.measured;
    }
  }
}

template class Subspace<float>;
template class Subspace<double>;

}  // namespace ncfast
