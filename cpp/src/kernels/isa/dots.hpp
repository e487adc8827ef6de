// Products with a single row or column, as dot products. They leave the epilogue to the caller.
#pragma once

#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

// The most inputs for which one output unit is found by dot products.
constexpr Index longest_column = 2048;

// The lanes' shares of the dot products of `a` with N contiguous rows of at least one vector, which
// `row(k)` gives. The last vector overlaps the one before it, and `unseen` marks its new lanes.
template <class T, int N, class Row>
NCFAST_INLINE void dot_lanes(const T* a, Row row, Index depth, Mask<T> unseen, Vec<T> (&sums)[N]) {
  const Index last = depth - lanes<T>;
  NCFAST_UNROLL
  for (int k = 0; k < N; ++k) sums[k] = unseen ? load(a + last) * load(row(k) + last) : Vec<T>{};
  for (Index j = 0; j < last; j += lanes<T>) {
    NCFAST_UNROLL
    for (int k = 0; k < N; ++k) sums[k] += load(a + j) * load(row(k) + j);
  }
}

template <class T>
NCFAST_INLINE Mask<T> unseen_lanes(Index depth) {
  return ~first_lanes<T>((lanes<T> - depth % lanes<T>) % lanes<T>);
}

template <class T>
NCFAST_INLINE void store_result(const Product<T>& p, Index i, Index j, Vec<T> sum) {
  store(&p.c(i, j),
        p.addend ? p.scale * sum + load(p.addend + i * p.addend_stride + j) : p.scale * sum);
}

// One output unit would leave all lanes of a tile but one idle.
template <class T>
[[gnu::noinline]] void multiply_by_column(const Product<T> p) {
  T column[longest_column];
  for (Index k = 0; k < p.b.rows; ++k) column[k] = p.b(k, 0);
  const Mask<T> unseen = unseen_lanes<T>(p.b.rows), first = first_lanes<T>(1);
  for_tile_rows<4>(p.c.rows, [&](auto height, Index i) {
    Vec<T> sums[height()];
    dot_lanes(
        column, [&](int k) { return p.a.data + (i + k) * p.a.row_step; }, p.b.rows, unseen, sums);
    for (int k = 0; k < height(); ++k)
      for (Index j = 0; j < line_size<T>; j += lanes<T>)
        store_result(p, i + k, j, j == 0 ? (first ? lane_sum(sums[k]) : Vec<T>{}) : Vec<T>{});
  });
}

template <int Half>
struct Alternate {
  static constexpr int lane(int i) { return 2 * i + Half; }
};

// One row would not repay transposing b.
template <class T>
[[gnu::noinline]] void multiply_row_by_rows(const Product<T> p) {
  constexpr int n = lanes<T>;
  const Mask<T> unseen = unseen_lanes<T>(p.b.cols);
  for (Index j = 0; j < padded<T>(p.c.cols); j += n) {
    Vec<T> sums[n];
    dot_lanes(
        p.a.data, [&](int k) { return p.b.row(smaller(j + k, p.c.cols - 1)); }, p.b.cols, unseen,
        sums);
    NCFAST_UNROLL
    for (int left = n / 2; left > 0; left /= 2) {  // Until lane k holds the total of sums[k].
      NCFAST_UNROLL
      for (int k = 0; k < left; ++k)
        sums[k] = shuffle<Alternate<0>>(sums[2 * k], sums[2 * k + 1]) +
                  shuffle<Alternate<1>>(sums[2 * k], sums[2 * k + 1]);
    }
    store_result(p, 0, j, first_lanes<T>(p.c.cols - j) ? sums[0] : Vec<T>{});
  }
}

}  // namespace
}  // namespace ncfast
