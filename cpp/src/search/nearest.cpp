#include "search/nearest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "kernels/gather.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

// Fewer rows than this would leave most lanes of a screen idle.
constexpr Index least_screened_rows = 3;

template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

// Rounding a centred row to float loses digits that a near tie may turn on, so it is read again.
auto rereading(const Table& x, Selection rows, const Scaling& scaling) {
  return [&x, rows, &scaling](Index i, View<double> row) {
    gather(x, rows.slice({i, 1}), scaling, row, Missing::allow);
  };
}

}  // namespace

template <class T>
Array<double> Prototypes<T>::values() const {
  Array<double> values(size_, features_);
  for (Index k = 0; k < size_; ++k)
    for (Index j = 0; j < features_; ++j) values(k, j) = (*this)(k, j);
  return values;
}

template <class T>
Winner<T> Prototypes<T>::least(const T* distances) const {
  const int index = kernels<NearestKernels<T>>().least(distances, size_);
  return {index, index < 0 ? T(0) : distances[index]};
}

template <class T>
Winner<T> Prototypes<T>::nearest(const T* row, T* room) const {
  return distances(row, room) ? least(room) : Winner<T>{};
}

template <class T>
TwoWinners<T> Prototypes<T>::nearest_two(const T* row, T* room) const {
  const Winner<T> first = nearest(row, room);
  if (first.index < 0) return {};
  room[first.index] = infinity<T>;
  return {first, least(room)};
}

template <class T>
Codebook<T>::Codebook(Array<double> values, Metric metric, Isa isa)
    : values_(std::move(values)),
      metric_(metric),
      screens_(kernels_for<ScreenKernels<T>>(isa)),
      exact_(values_.view(), metric),
      rounded_(divide_up(size(), screen_group) * screen_group, features()),
      half_squares_(metric == Metric::euclidean ? rounded_.rows() : 0, features()),
      bias_(rounded_.rows(), infinity<T>) {
  for (Index k = 0; k < size(); ++k) {
    const auto w = values_.eigen().row(k);
    const double length = w.norm();
    require(length <= 4 * largest_value<T> * std::sqrt(double(features())), "prototype ", k,
            " is too far from the data to compute with in ", dtype_name(dtype_of<T>));
    const double factor = metric == Metric::cosine && length > 0 ? 1 / length : 1;
    longest_ = std::max(longest_, factor * length);
    bias_[k] = metric == Metric::euclidean ? T(length * length / 2) : T(0);
    for (Index j = 0; j < features(); ++j) rounded_(k, j) = T(factor * w[j]);
    if (metric == Metric::euclidean)
      for (Index j = 0; j < features(); ++j) half_squares_(k, j) = T(w[j] * w[j] / 2);
  }
  // With few features or prototypes the product is not the main cost, and with very many features
  // the rounding errors leave most rows open.
  if (screens_.screen_coarsely && metric != Metric::manhattan && features() * sizeof(T) >= 48 &&
      features() <= 4096 && size() >= 32 && longest_ > 1e-12)
    coarsen();
  if (metric == Metric::euclidean) subspace_ = Subspace<T>(rounded_.view().slice({0, size()}), isa);
}

template <class T>
void Codebook<T>::coarsen() {
  pairs_ = square_pairs_ = {rounded_.rows(), divide_up(features(), 2)};
  coarse_bias_.assign(padded<float>(rounded_.rows()), infinity<float>);
  const double inverse = 1 / longest_;
  const auto pack = [](long low, long high) { return std::int32_t(high * 65536 + (low & 0xffff)); };
  double most_lost = 0;
  for (Index k = 0; k < size(); ++k) {
    double lost = 0;
    for (Index pair = 0; pair < pairs_.cols(); ++pair) {
      long value[2], square[2];
      for (const int half : {0, 1}) {
        const double w = rounded_(k, 2 * pair + half) * inverse, fine = coarse_unit * w;
        value[half] = std::lrint(fine);
        square[half] = std::lrint(fine * w);
        lost += (fine - double(value[half])) * (fine - double(value[half]));
      }
      pairs_(k, pair) = pack(value[0], value[1]);
      square_pairs_(k, pair) = pack(square[0], square[1]);
    }
    coarse_bias_[k] = float(bias_[k] * inverse * inverse);
    most_lost = std::max(most_lost, lost);
  }
  coarse_residual_ = std::sqrt(most_lost);
}

template <class T>
Matches<T> Codebook<T>::find(const Table& x, Selection rows, const Scaling& scaling,
                             Workspace& scratch, Missing missing, HamerlyBounds<T> bounds) const {
  const View<T> block = scratch.matrix<T>(rows.count, x.cols);
  const bool has_missing = gather(x, rows, scaling, block, missing);
  return search(block, has_missing, rereading(x, rows, scaling), nullptr, bounds, scratch);
}

template <class T>
Matches<T> Codebook<T>::find(View<const T> block, bool has_missing, Workspace& scratch) const {
  const auto widen = [&](Index i, View<double> row) { copy(block.slice({i, 1}), row); };
  return search(block, has_missing, widen, nullptr, {}, scratch);
}

template <class T>
Matches<T> Codebook<T>::find_second(const Table& x, Selection rows, const Scaling& scaling,
                                    const Matches<T>& first, Workspace& scratch) const {
  return search(first.rows, first.has_missing, rereading(x, rows, scaling), first.winner, {},
                scratch);
}

template <class T>
void Codebook<T>::measure(const Matches<T>& matches) const {
  kernels<NearestKernels<T>>().measure(matches.rows, matches.has_missing, rounded_.view(), metric_,
                                       matches.winner, matches.distance);
}

// Lists in `open` the rows whose winner may have changed, and returns their number.
template <class T>
Index Codebook<T>::apply_bounds(HamerlyBounds<T> bounds, const Matches<T>& matches,
                                int* open) const {
  constexpr T epsilon = std::numeric_limits<T>::epsilon();
  const T drift = T(bounds.drift + 4 * epsilon * (longest_ + bounds.drift));
  const T margin = T(1 + 2 * tie_slack) + T(features() + 16) * epsilon;
  std::copy_n(bounds.winner, matches.rows.rows, matches.winner);
  measure(matches);
  Index count = 0;
  for (int i = 0; i < matches.rows.rows; ++i) {
    const T clearance = std::max(T(0), bounds.clearance[i] * (1 - 2 * epsilon) - drift);
    bounds.clearance[i] = clearance;
    open[count] = i;
    count += !(matches.distance[i] * margin < clearance * clearance);
  }
  return count;
}

// Shortens the list of `open` rows to those that need the exact search, and returns their number.
template <class T>
Index Codebook<T>::screen(const Matches<T>& matches, const int* barred, T* clearance, int* open,
                          Index count, Workspace& scratch) const {
  const bool euclidean = metric_ == Metric::euclidean;
  const bool is_product =
      euclidean || metric_ == Metric::dot || (metric_ == Metric::cosine && !matches.has_missing);
  if (!is_product || count < least_screened_rows) return count;
  const T* half_squares = euclidean && matches.has_missing ? half_squares_.row(0) : nullptr;
  T* panel = scratch.take<T>(2 * padded<T>(features()) * screen_width);
  Screen<T> job{rounded_.view(), bias_.data(), half_squares,   T(longest_),
                euclidean,       matches.rows, open,           count,
                barred,          panel,        matches.winner, clearance};
  const auto drop_decided = [&] {
    Index kept = 0;
    for (Index i = 0; i < job.count; ++i) {
      open[kept] = open[i];
      kept += matches.winner[open[i]] < 0;
    }
    return job.count = kept;
  };

  if (!subspace_.empty() && !barred && !matches.has_missing) {
    subspace_.screen(job, scratch);
    drop_decided();
  }
  if (pairs_.rows() > 0 && !barred) {
    auto* room =
        scratch.take<std::int32_t>(padded<float>(features()) * screen_width + length(coarse_bias_));
    screens_.screen_coarsely(job, {pairs_.view(), square_pairs_.row(0), coarse_bias_.data(),
                                   float(coarse_residual_), room});
    drop_decided();
  }
  screens_.screen(job);
  return drop_decided();
}

template <class T>
Matches<T> Codebook<T>::search(View<const T> block, bool has_missing, ExactRow exact_row,
                               const int* barred, HamerlyBounds<T> bounds,
                               Workspace& scratch) const {
  const Matches<T> matches{block, has_missing, scratch.take<int>(block.rows),
                           scratch.take<T>(block.rows)};
  const Workspace::Frame frame(scratch);
  T* const clearance = has_missing ? nullptr : bounds.clearance;
  int* open = scratch.take<int>(block.rows);
  Index count = block.rows;
  if (clearance)
    count = apply_bounds(bounds, matches, open);
  else
    std::iota(open, open + count, 0);

  const Index undecided = screen(matches, barred, clearance, open, count, scratch);

  const View<double> row = scratch.matrix<double>(1, features());
  double* distances = scratch.take<double>(size());
  for (Index next = 0; next < undecided; ++next) {
    const int i = open[next];
    exact_row(i, row);
    const bool known = exact_.distances(row.data, distances);
    if (known && barred) distances[barred[i]] = infinity<double>;
    matches.winner[i] = known ? exact_.least(distances).index : -1;
    if (clearance) clearance[i] = 0;
  }
  if (count > 0) measure(matches);
  if (bounds.winner) std::copy_n(matches.winner, block.rows, bounds.winner);
  return matches;
}

template class Prototypes<float>;
template class Prototypes<double>;
template class Codebook<float>;
template class Codebook<double>;

}  // namespace ncfast
