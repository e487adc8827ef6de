#include "models/som/neighborhood.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "kernels/nearest.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

// A unit exactly on the rim of a bubble is inside, however its distance was rounded.
constexpr double rim = 1 + 1e-6;

// The length of a step along an axis of `size` places, the short way round on a torus.
double separation(double step, Index size, bool toroidal) {
  return toroidal ? std::min(std::abs(step), double(size) - std::abs(step)) : std::abs(step);
}

// The Gaussian factor for each difference of two places on an axis, plus `offset`.
class AxisFactors {
 public:
  AxisFactors(Index size, bool toroidal, double offset, double sigma) : size_(size) {
    for (Index step = 1 - size; step < size; ++step) {
      const double z = separation(double(step) + offset, size, toroidal) / sigma;
      factors_.push_back(z < 37 ? std::exp(-z * z / 2) : 0);
    }
  }
  /// The matrix whose entry (i, j) is for the difference first + every * i - j.
  Strided<double> matrix(Index first = 0, Index every = 1) const {
    return {factors_.data() + size_ - 1 + first, every, -1};
  }

 private:
  Index size_;
  std::vector<double> factors_;
};

// A Gaussian is a factor along the rows times one across them. On a hexagonal grid the first
// depends on whether the two rows are odd, so even and odd rows of the result are made in turn.
void smooth_gaussian(const Lattice& grid, View<const double> values, double sigma,
                     View<double> out) {
  const Index rows = grid.rows(), cols = grid.cols(), row_size = cols * values.stride;
  const Index kinds = std::min<Index>(rows, grid.topology() == Topology::hexagonal ? 2 : 1);
  const AxisFactors across(rows, grid.toroidal(), 0, sigma / grid.row_spacing());
  PaddedMatrix<double> along(grid.size(), values.cols);
  for (Index kind = 0; kind < kinds; ++kind) {
    const AxisFactors from[] = {{cols, grid.toroidal(), grid.shift(kind) - grid.shift(0), sigma},
                                {cols, grid.toroidal(), grid.shift(kind) - grid.shift(1), sigma}};
    parallel_for(rows, 2.0 * double(grid.size() * row_size), [&](Index r) {
      check_interrupt();
      const Range units{r * cols, cols};
      run_blocked(
          Product<double>(from[r % 2].matrix(), values.slice(units), along.view().slice(units)));
    });
    run_blocked(Product<double>(
        across.matrix(kind, kinds), {along.row(0), rows, row_size, row_size},
        {out.row(kind * cols), divide_up(rows - kind, kinds), row_size, kinds * row_size}));
  }
}

// A bubble covers one run of columns in each row: the difference of two running sums.
void smooth_bubble(const Lattice& grid, View<const double> values, double sigma, View<double> out) {
  using Row = Eigen::Map<Eigen::ArrayXd>;
  const Index rows = grid.rows(), cols = grid.cols(), width = values.cols;
  PaddedMatrix<double> running(rows * (cols + 1), width);
  const auto before = [&](Index r, Index c) { return Row(running.row(r * (cols + 1) + c), width); };
  for (Index r = 0; r < rows; ++r)
    for (Index c = 0; c < cols; ++c)
      before(r, c + 1) =
          before(r, c) + Eigen::Map<const Eigen::ArrayXd>(values.row(r * cols + c), width);

  parallel_for(rows, 16.0 * double(grid.size() * rows * width), [&](Index r) {
    check_interrupt();
    for (Index source = 0; source < rows; ++source) {
      const double dy = separation(double(r - source), rows, grid.toroidal()) * grid.row_spacing();
      if (dy > sigma) continue;
      const double half = std::min(std::sqrt(sigma * sigma - dy * dy), double(cols));
      const double offset = grid.shift(r) - grid.shift(source);
      const Index left = Index(std::ceil(offset - half));
      Index count = Index(std::floor(offset + half)) - left + 1;
      if (grid.toroidal()) count = std::min(count, cols);
      for (Index c = 0; c < cols; ++c) {
        Row sum(out.row(r * cols + c), width);
        const Index first = grid.toroidal() ? (c + left + cols) % cols : c + left,
                    end = first + count;
        sum += before(source, std::clamp<Index>(end, 0, cols)) -
               before(source, std::clamp<Index>(first, 0, cols));
        if (grid.toroidal() && end > cols) sum += before(source, end - cols);
      }
    }
  });
}

template <class T>
void apply_shape(T* squared_distances, Index count, bool bubble, double sigma, double height) {
  kernels<NearestKernels<T>>().neighborhood(squared_distances, count, bubble,
                                            T(bubble ? sigma * rim : sigma), T(height));
}

template <class T>
void square_lengths(View<const float> lengths, View<T> squares) {
  clear(squares);
  for (Index i = 0; i < lengths.rows; ++i)
    for (Index k = 0; k < lengths.cols; ++k) squares(i, k) = T(lengths(i, k)) * T(lengths(i, k));
}

void smooth_graph(const Array<float>& path_lengths, View<const double> values, bool bubble,
                  double sigma, View<double> out) {
  const Index units = values.rows;
  for_blocks(units, 2.0 * double(units * (values.cols + 20)), [&](Range block, Workspace& scratch) {
    const View<double> h = scratch.matrix<double>(block.count, units);
    square_lengths(path_lengths.view().slice(block), h);
    for (Index i = 0; i < h.rows; ++i) apply_shape(h.row(i), units, bubble, sigma, 1);
    Product<double>(h, values, out.slice(block)).run();
  });
}

}  // namespace

template <class T>
NeighborhoodFunction<T>::NeighborhoodFunction(const Lattice& lattice, Neighborhood shape)
    : lattice_(lattice),
      bubble_(shape == Neighborhood::bubble),
      x_(padded<T>(lattice.size())),
      y_(x_.size()) {
  if (lattice.topology() == Topology::graph) path_lengths_ = lattice.path_lengths();
  for (Index k = 0; k < lattice.size(); ++k) {
    x_[k] = T(lattice.positions()(k, 0));
    y_[k] = T(k / lattice.cols());
  }
}

template <class T>
void NeighborhoodFunction<T>::around(Index winner, double sigma, double height, T* out) const {
  const Index units = lattice_.size();
  const auto period = [&](Index size) {
    return lattice_.toroidal() ? T(size) : std::numeric_limits<T>::infinity();
  };
  if (lattice_.topology() == Topology::graph)
    square_lengths<T>(path_lengths_.view().slice({winner, 1}), {out, 1, units, 0});
  else
    kernels<NearestKernels<T>>().plane_distances(
        {x_.data(), y_.data(), units, period(lattice_.cols()), period(lattice_.rows()),
         T(lattice_.row_spacing())},
        winner, out);
  apply_shape(out, units, bubble_, sigma, height);
}

template <class T>
PaddedMatrix<double> NeighborhoodFunction<T>::smooth(const PaddedMatrix<double>& values,
                                                     double sigma) const {
  PaddedMatrix<double> out(values.rows(), values.cols());
  if (lattice_.topology() == Topology::graph)
    smooth_graph(path_lengths_, values.view(), bubble_, sigma, out.view());
  else if (bubble_)
    smooth_bubble(lattice_, values.view(), sigma * rim, out.view());
  else
    smooth_gaussian(lattice_, values.view(), sigma, out.view());
  return out;
}

template class NeighborhoodFunction<float>;
template class NeighborhoodFunction<double>;

}  // namespace ncfast
