// The register tile at the heart of every product.
#pragma once

#include "kernels/isa/simd.hpp"
#include "kernels/product.hpp"

namespace ncfast {
namespace {

/// Registers for sums; the others hold a row of b and an element of a.
#if defined(__aarch64__)
constexpr int tile_registers = 24;
#else
constexpr int tile_registers = this_isa == Isa::avx512 ? 24 : 12;
#endif

/// The widest tile, in cache lines.
constexpr int tile_lines = this_isa == Isa::avx512 ? 4 : 1;

/// The tallest tile of a given width. Beyond 8 rows, their addresses spill from the registers.
constexpr int tile_rows(int vectors) {
  return tile_registers / vectors < 8 ? tile_registers / vectors : 8;
}

template <class T, int Rows, int Vectors>
struct Tile {
  Vec<T> sums[Rows][Vectors];

  /// Calls `body(sum, row, column)` on every register.
  template <class Body>
  NCFAST_INLINE void each(Body body) {
    NCFAST_UNROLL
    for (int i = 0; i < Rows; ++i) {
      NCFAST_UNROLL
      for (int v = 0; v < Vectors; ++v) body(sums[i][v], i, v * lanes<T>);
    }
  }

  NCFAST_INLINE void clear() {
    each([](Vec<T>& sum, int, int) { sum = Vec<T>{}; });
  }

  /// sums += a b, one term at a time, so that a sum does not depend on the tile's shape.
  NCFAST_INLINE void add_product(Strided<T> a, const T* b, Index b_stride, Index depth) {
    const T* column = a.data;
    for (; depth > 0; --depth, column += a.col_step, b += b_stride) {
      Vec<T> right[Vectors];
      NCFAST_UNROLL
      for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * lanes<T>);
      NCFAST_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Vec<T> left = splat(column[i * a.row_step]);
        NCFAST_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[i][v] += left * right[v];
      }
    }
  }
};

template <int N>
using Constant = std::integral_constant<int, N>;

/// Covers `rows` rows with tiles: calls `body(Constant<height>{}, first_row)`, tallest first.
template <int Height, class Body>
NCFAST_INLINE void for_tile_rows(Index rows, Body body, Index first = 0) {
  // Two rows have too few sums to hide the latency of a multiply-add, so eight go as four and four.
  const Index end = Height == 6 && (rows - first) % 6 / 2 == 1 ? rows - 4 : rows;
  for (; first + Height <= end; first += Height) body(Constant<Height>{}, first);
  if constexpr (Height > 1) for_tile_rows<(Height > 4 ? 4 : Height > 2 ? 2 : 1)>(rows, body, first);
}

/// Calls `body(Constant<vectors>{})` for a width of 1 to `Most` lines.
template <int Most = tile_lines, class Body>
NCFAST_INLINE void with_width(Index lines, Body body) {
  if constexpr (Most > 1)
    if (lines < Most) return with_width<Most - 1>(lines, body);
  body(Constant<Most * vectors_per_line>{});
}

}  // namespace
}  // namespace ncfast
