// Elementary functions on vectors, to a few units in the last place. NaN passes through.
#pragma once

#include <ncfast/activation.hpp>

#include "kernels/isa/simd.hpp"

namespace ncfast {
namespace {

template <class T>
struct FloatFormat {
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int fraction_bits = single ? 23 : 52;
  static constexpr int bias = single ? 127 : 1023;
  /// Adding this rounds to an integer, and leaves it with the bias in the low bits.
  static constexpr T rounder = T(1.5) * T(std::int64_t{1} << fraction_bits) + bias;
  static constexpr T ln2_high = single ? T(0.693359375) : T(0.693147180369123816490);
  static constexpr T ln2_low = T(0.693147180559945309417232121458L - ln2_high);
  static constexpr T exp_limit = single ? 87 : 708;
  using Bits = Vec<std::conditional_t<single, std::uint32_t, std::uint64_t>>;
};

template <class V>
NCFAST_INLINE V vclamp(V x, ScalarOf<V> low, ScalarOf<V> high) {
  return smaller(larger(x, splat(low)), splat(high));
}

template <class V>
NCFAST_INLINE V vabs(V x) {
  using Bits = typename FloatFormat<ScalarOf<V>>::Bits;
  return V(Bits(x) & ~Bits(-V{}));
}

template <class V>
NCFAST_INLINE V vsqrt(V x) {
  V root;  // Without errno, compilers turn this loop into one instruction.
  NCFAST_UNROLL
  for (int i = 0; i < lanes<ScalarOf<V>>; ++i)
    root[i] = sizeof(x[0]) == 4 ? __builtin_sqrtf(x[i]) : __builtin_sqrt(x[i]);
  return root;
}

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

// 1/First! + square/(First + 2)! + square^2/(First + 4)! + ..., up to 1/Last!
template <int First, int Last, class V>
NCFAST_INLINE V alternate_terms(V square) {
  constexpr auto coefficient = ScalarOf<V>(inverse_factorial(First));
  if constexpr (First + 2 > Last)
    return splat(coefficient);
  else
    return alternate_terms<First + 2, Last>(square) * square + coefficient;
}

/// exp(x) = power * (1 + rest), for |x| <= exp_limit.
template <class V>
struct ExpParts {
  V power, rest;
};
template <class V>
NCFAST_INLINE ExpParts<V> exp_parts(V x) {
  using T = ScalarOf<V>;
  using Format = FloatFormat<T>;
  const V shifted = x * T(1.4426950408889634074) + Format::rounder;
  const V n = shifted - Format::rounder;
  const V r = x - n * Format::ln2_high - n * Format::ln2_low;
  // Odd and even terms are summed side by side, which halves the wait for the last of them.
  constexpr int last = Format::single ? 6 : 12;
  const V square = r * r;
  const V higher = alternate_terms<3, last>(square) * r + alternate_terms<2, last>(square);
  return {V(typename Format::Bits(shifted) << Format::fraction_bits), higher * square + r};
}

/// Saturates, near the least and greatest normal numbers, instead of giving zero or infinity.
template <class V>
NCFAST_INLINE V vexp(V x) {
  constexpr auto limit = FloatFormat<ScalarOf<V>>::exp_limit;
  const ExpParts<V> e = exp_parts(vclamp(x, -limit, limit));
  return e.power * e.rest + e.power;
}

/// With x = n log(2) / 2 + r, the addition formula joins tanh(x - r) = (2^n - 1) / (2^n + 1) to a
/// convergent of Lambert's fraction for tanh(r), in one division. It keeps its digits near zero.
template <class V>
NCFAST_INLINE V vtanh(V x) {
  using T = ScalarOf<V>;
  using Format = FloatFormat<T>;
  x = vclamp(x, -20, 20);
  const V shifted = x * T(2.8853900817779268147) + Format::rounder;
  const V r = x - (shifted - Format::rounder) * T(0.34657359027997265471), s = r * r;
  const V odd = r * (Format::single ? s + 15 : (s * 21 + 1260) * s + 10395);
  const V even = Format::single ? s * 6 + 15 : ((s + 210) * s + 4725) * s + 10395;
  const V power = V(typename Format::Bits(shifted) << Format::fraction_bits);
  return ((power - 1) * even + (power + 1) * odd) / ((power + 1) * even + (power - 1) * odd);
}

template <class V>
NCFAST_INLINE V vlogistic(V x) {
  return 1 / (1 + vexp(-x));
}

/// For positive normal numbers: x = 2^n m with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
template <class V>
NCFAST_INLINE V vlog(V x) {
  using T = ScalarOf<V>;
  using Format = FloatFormat<T>;
  using Bits = typename Format::Bits;
  const Bits one = Bits(splat(T(1)));
  const Bits biased = (Bits(x) + (one - Bits(splat(T(0.70710678118))))) >> Format::fraction_bits;
  const V m = V(Bits(x) - (biased << Format::fraction_bits) + one);
  const V n = V(Bits(splat(Format::rounder - Format::bias)) + biased) - Format::rounder;
  const V s = (m - 1) / (m + 1), square = s * s;
  constexpr int last = Format::single ? 9 : 19;
  V series = splat(T(2) / last);
  NCFAST_UNROLL
  for (int odd = last - 2; odd > 0; odd -= 2) series = series * square + T(2) / T(odd);
  return n * T(0.693147180559945309417) + (s * series + x * 0);
}

template <Activation F, class V>
NCFAST_INLINE V activated(V z) {
  if constexpr (F == Activation::logistic)
    return vlogistic(z);
  else if constexpr (F == Activation::tanh)
    return vtanh(z);
  else if constexpr (F == Activation::relu)
    return larger(z, V{});
  else if constexpr (F == Activation::gaussian)
    return vexp(-z * z);
  else if constexpr (F == Activation::exp)
    return vexp(z);
  else {
    static_assert(F == Activation::identity, "this activation has no formula");
    return z;
  }
}

/// f'(z), given y = f(z). Activations with the trait `slope_from_output` need no z.
template <Activation F, class V>
NCFAST_INLINE V slope([[maybe_unused]] V y, [[maybe_unused]] V z = V{}) {
  if constexpr (F == Activation::logistic)
    return y - y * y;
  else if constexpr (F == Activation::tanh)
    return 1 - y * y;
  else if constexpr (F == Activation::relu)
    return y > 0 ? V{} + 1 : V{};
  else if constexpr (F == Activation::gaussian)
    return -2 * z * y;
  else if constexpr (F == Activation::exp)
    return y;
  else {
    static_assert(F == Activation::identity, "this activation has no slope");
    return V{} + 1;
  }
}

template <Activation F>
using Unit = std::integral_constant<Activation, F>;

/// Calls `body(Unit<f>{})`, which moves the choice of an element-wise activation out of its loops.
template <class Body>
NCFAST_INLINE void with_activation(Activation f, Body body) {
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
  switch (f) {
    case Activation::identity: return body(Unit<Activation::identity>{});
    case Activation::logistic: return body(Unit<Activation::logistic>{});
    case Activation::tanh: return body(Unit<Activation::tanh>{});
    case Activation::relu: return body(Unit<Activation::relu>{});
    case Activation::gaussian: return body(Unit<Activation::gaussian>{});
    case Activation::exp: return body(Unit<Activation::exp>{});
    case Activation::softmax: break;
  }
#pragma GCC diagnostic pop
  __builtin_trap();  // Layers and options refuse any other value.
}

/// Calls `body(i, j)` at the start of each vector of a padded view.
template <class T, class Body>
NCFAST_INLINE void for_vectors(View<T> view, Body body) {
  const Index width = padded<T>(view.cols);
  for (Index i = 0; i < view.rows; ++i)
    for (Index j = 0; j < width; j += lanes<T>) body(i, j);
}

}  // namespace
}  // namespace ncfast
