// Finding the nearest prototype: for blocks of rows in a fixed `Codebook`, and for one row at a
// time among `Prototypes` that move.
//
// Rows and prototypes are in scaled units. Euclidean distances are *squared*. A NaN in a row is a
// missing value: the distance is summed over the other features and multiplied by
// features / present. A row that is all NaN has the winner -1, at distance 0. Ties go to the lowest
// number.
#pragma once

#include <ncfast/array.hpp>
#include <ncfast/metric.hpp>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "data/rows.hpp"
#include "kernels/nearest.hpp"
#include "kernels/screen.hpp"
#include "search/subspace.hpp"

namespace ncfast {

template <class T>
struct Winner {
  int index = -1;
  T distance = 0;
};

template <class T>
struct TwoWinners {
  Winner<T> first, second;  ///< With a single prototype, `second.index` is -1.
};

/// Prototypes for online rules, stored across the vector lanes. Distances come from differences,
/// so they keep their digits anywhere. A `row` has `features()` values. Nothing here allocates.
template <class T>
class Prototypes {
 public:
  Prototypes() = default;
  /// From `values` (prototypes, features), of any type.
  template <class S>
  explicit Prototypes(View<S> values, Metric metric = Metric::euclidean)
      : size_(values.rows),
        features_(values.cols),
        metric_(metric),
        cells_(padded<T>(size_) * features_) {
    for (Index k = 0; k < size_; ++k)
      for (Index j = 0; j < features_; ++j) (*this)(k, j) = T(values(k, j));
  }

  Index size() const { return size_; }
  Index features() const { return features_; }
  T& operator()(Index k, Index j) { return cells_[place(k, j)]; }
  T operator()(Index k, Index j) const { return cells_[place(k, j)]; }
  /// (prototypes, features)
  Array<double> values() const;

  Interleaved<const T> interleaved() const { return {cells_.data(), size_, features_}; }

  /// Writes the distance to each prototype to `out`, which has room for `padded<T>(size())` values;
  /// its padding becomes infinity. False, with `out` unset, if the row is all missing.
  bool distances(const T* row, T* out) const {
    return kernels<NearestKernels<T>>().distances(interleaved(), metric_, row, out);
  }
  /// The least of such `distances`, after the caller has set any that are barred to infinity.
  Winner<T> least(const T* distances) const;

  /// `distances` is room for `padded<T>(size())` values.
  Winner<T> nearest(const T* row, T* distances) const;
  TwoWinners<T> nearest_two(const T* row, T* distances) const;

  /// w[k] += rate (row - w[k]), except where x is missing. A negative rate pushes the prototype
  /// away.
  void move(Index k, const T* row, T rate) {
    T* w = &(*this)(k, 0);
    for (Index j = 0; j < features_; ++j, w += line_size<T>)
      *w += row[j] == row[j] ? rate * (row[j] - *w) : T(0);
  }
  /// The same for every prototype, with `padded<T>(size())` finite `rates`. Returns the winner of
  /// the `next` row, whose distances replace the rates.
  Winner<T> move_all(const T* row, T* rates, const T* next) {
    const bool known = kernels<NearestKernels<T>>().move_all({cells_.data(), size_, features_}, row,
                                                             rates, metric_, next);
    return known ? least(rates) : Winner<T>{};
  }

 private:
  Index place(Index k, Index j) const {
    return (k / line_size<T> * features_ + j) * line_size<T> + k % line_size<T>;
  }

  Index size_ = 0, features_ = 0;
  Metric metric_ = Metric::euclidean;
  Buffer<T> cells_;
};

/// The winners of a block of rows, in the scratch memory of the search.
template <class T>
struct Matches {
  View<const T> rows;  ///< The padded block, scaled.
  bool has_missing = false;
  int* winner = nullptr;
  T* distance = nullptr;
};

/// What the last pass over the same rows found. By Hamerly's bound, a row that is nearer to its old
/// winner than its clearance needs no search. For Euclidean distance; results do not change.
template <class T>
struct HamerlyBounds {
  int* winner = nullptr;   ///< For each row of the block; updated. Valid numbers even at first.
  T* clearance = nullptr;  ///< No other prototype was nearer than this; updated. At first 0.
  double drift = 0;        ///< The farthest that a prototype has moved since.
};

/// Fixed prototypes, searched by a matrix product with the arg-min fused into it: first in 16-bit
/// integers, then in `T` for the rows whose order rounding could have changed, and for the last few
/// by differences in double. Many wide prototypes are pruned in a `Subspace` before that. So the
/// winners are those of brute force in double. Searches are serial and use only `scratch`.
template <class T>
class Codebook {
 public:
  Codebook() = default;
  /// `values` is (prototypes, features). Throws if one is too large to compute with.
  explicit Codebook(Array<double> values, Metric metric = Metric::euclidean,
                    Isa isa = active_isa());

  Index size() const { return values_.rows(); }
  Index features() const { return values_.cols(); }
  Metric metric() const { return metric_; }
  const Array<double>& values() const { return values_; }
  const Prototypes<double>& exact() const { return exact_; }
  double work_per_row() const { return 2.0 * double(size() + 16) * double(features() + 4); }

  /// Gathers `rows` of `x`, and finds their winners.
  Matches<T> find(const Table& x, Selection rows, const Scaling& scaling, Workspace& scratch,
                  Missing missing = Missing::refuse, HamerlyBounds<T> bounds = {}) const;
  /// For a padded block that is already gathered, with zeros in its padding.
  Matches<T> find(View<const T> block, bool has_missing, Workspace& scratch) const;
  /// The second winners, given the `first` that `find` gave for the same rows; -1 if there is none.
  Matches<T> find_second(const Table& x, Selection rows, const Scaling& scaling,
                         const Matches<T>& first, Workspace& scratch) const;

 private:
  /// Writes a row of the block in double.
  using ExactRow = FunctionRef<void(Index, View<double>)>;

  Matches<T> search(View<const T> block, bool has_missing, ExactRow exact_row, const int* barred,
                    HamerlyBounds<T> bounds, Workspace& scratch) const;
  Index apply_bounds(HamerlyBounds<T> bounds, const Matches<T>& matches, int* open) const;
  Index screen(const Matches<T>& matches, const int* barred, T* clearance, int* open, Index count,
               Workspace& scratch) const;
  void coarsen();
  void measure(const Matches<T>& matches) const;

  Array<double> values_;
  Metric metric_ = Metric::euclidean;
  ScreenKernels<T> screens_{};
  Prototypes<double> exact_;
  PaddedMatrix<T> rounded_, half_squares_;
  Buffer<T> bias_;
  double longest_ = 0;
  PaddedMatrix<std::int32_t> pairs_, square_pairs_;  ///< Empty where they would not pay.
  Buffer<float> coarse_bias_;
  double coarse_residual_ = 0;
  Subspace<T> subspace_;
};

extern template class Prototypes<float>;
extern template class Prototypes<double>;
extern template class Codebook<float>;
extern template class Codebook<double>;

}  // namespace ncfast
