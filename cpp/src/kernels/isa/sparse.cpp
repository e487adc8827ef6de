#include "kernels/sparse.hpp"

#include "kernels/isa/simd.hpp"

namespace ncfast {
namespace {

// Enough sums to hide the latency of a multiply-add, with registers to spare.
constexpr int strip_vectors = 8;

// Covers the lines of `cols` columns with strips: `body(vectors, first_col)`, widest first.
template <class T, int Vectors = strip_vectors, class Body>
NCFAST_INLINE void for_strips(Index cols, Body body, Index first = 0) {
  constexpr Index width = Vectors * lanes<T>;
  for (; first + width <= padded<T>(cols); first += width)
    body(std::integral_constant<int, Vectors>{}, first);
  if constexpr (Vectors > vectors_per_line) for_strips<T, Vectors / 2>(cols, body, first);
}

// The rows that a table of words picks lie all over main memory, so they are asked for early.
template <class T, int Vectors>
NCFAST_INLINE void look_ahead(const SparseView<T>& a, Index k, const T* strip, Index stride) {
  constexpr Index distance = 12;
  const T* coming = strip + a.columns[smaller(k + distance, a.starts[a.rows] - 1)] * stride;
  NCFAST_UNROLL
  for (int v = 0; v < Vectors; v += vectors_per_line) __builtin_prefetch(coming + v * lanes<T>);
}

template <class T, int Vectors, bool Distant>
[[gnu::noinline]] void multiply_strip(const SparseView<T> a, View<const T> b, const T* bias,
                                      View<T> c) {
  for (Index i = 0; i < a.rows; ++i) {
    Vec<T> sums[Vectors] = {};
    for (Index k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      if (Distant) look_ahead<T, Vectors>(a, k, b.data, b.stride);
      const T* row = b.row(a.columns[k]);
      NCFAST_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v] += a.values[k] * load(row + v * lanes<T>);
    }
    NCFAST_UNROLL
    for (int v = 0; v < Vectors; ++v)
      store(&c(i, v * lanes<T>), bias ? sums[v] + load(bias + v * lanes<T>) : sums[v]);
  }
}

template <class T>
void multiply(const SparseView<T>& a, View<const T> b, const T* bias, View<T> c) {
  constexpr Index cached_bytes = 512 << 10;
  const bool distant = b.rows * b.stride * Index{sizeof(T)} > cached_bytes;
  for_strips<T>(c.cols, [&](auto vectors, Index first) {
    const Range strip{first, vectors() * lanes<T>};
    (distant ? multiply_strip<T, vectors(), true>
             : multiply_strip<T, vectors(), false>)(a, b.columns(strip),
                                                    bias ? bias + first : nullptr,
                                                    c.columns(strip));
  });
}

template <class T>
void add_transposed(const SparseView<T>& rows, View<const T> b, View<T> c) {
  const SparseView<T> a = rows;  // A copy cannot alias `c`.
  for_strips<T>(c.cols, [&](auto vectors, Index first) {
    constexpr int count = vectors();
    for (Index i = 0; i < a.rows; ++i) {
      Vec<T> terms[count];
      NCFAST_UNROLL
      for (int v = 0; v < count; ++v) terms[v] = load(&b(i, first + v * lanes<T>));
      for (Index k = a.starts[i]; k < a.starts[i + 1]; ++k) {
        look_ahead<T, count>(a, k, c.data + first, c.stride);
        const T value = a.values[k];
        T* sums = &c(a.columns[k], first);
        NCFAST_UNROLL
        for (int v = 0; v < count; ++v)
          store(sums + v * lanes<T>, load(sums + v * lanes<T>) + value * terms[v]);
      }
    }
  });
}

}  // namespace

template <class T>
template <Isa>
SparseKernels<T> SparseKernels<T>::build() {
  return {ncfast::multiply<T>, ncfast::add_transposed<T>};
}

NCFAST_BUILD_KERNELS(SparseKernels);

}  // namespace ncfast
