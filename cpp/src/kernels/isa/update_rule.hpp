// The arithmetic of a minibatch step.
#pragma once

#include "kernels/isa/math.hpp"
#include "kernels/product.hpp"

namespace ncfast {
namespace {

// 1 / (sqrt(square) + epsilon). In double, the divider would take a third of a small network's
// step, so AVX-512's 14-bit estimates are refined instead, to 1e-12.
template <class V>
NCFAST_INLINE V inverse_root(V square, ScalarOf<V> epsilon) {
#if defined(__x86_64__) && NCFAST_VECTOR_BYTES == 64
  if constexpr (sizeof(epsilon) == 8) {
    const V guess = _mm512_maskz_rsqrt14_pd(0xff, square + 1e-300);
    const V rough = square * guess, miss = 1 - rough * guess;
    const V sum = rough * miss * (0.375 * miss + 0.5) + (rough + epsilon);
    const V inverse = _mm512_maskz_rcp14_pd(0xff, sum), rest = 1 - sum * inverse;
    return inverse * (rest * rest + rest) + inverse;
  }
#endif
  return 1 / (vsqrt(square) + epsilon);
}

// `each_gradient(move)` calls `move(weights, gradient)` on each vector of the summed gradient. The
// rule is a copy, so it cannot alias.
template <class T, class EachGradient>
NCFAST_INLINE void apply_rule(const UpdateRule<T> rule, EachGradient each_gradient) {
  using V = Vec<T>;
  const Index offset = rule.moment_offset;
  if (rule.adam)
    return each_gradient([&](T* weights, V summed) {
      const V w = load(weights), g = rule.scale * summed + rule.decay * w;
      const V first = rule.momentum * load(weights + offset) + (1 - rule.momentum) * g;
      const V second = rule.beta_2 * load(weights + 2 * offset) + (1 - rule.beta_2) * g * g;
      store(weights + offset, first);
      store(weights + 2 * offset, second);
      store(weights, w - rule.rate * first * inverse_root(second, rule.epsilon));
    });
  const T by_gradient = -rule.rate * rule.scale, by_weight = -rule.rate * rule.decay;
  const auto with_momentum = [&](auto nesterov) {
    each_gradient([&](T* weights, V summed) {
      const V w = load(weights), step = by_gradient * summed + by_weight * w;
      const V velocity = rule.momentum * load(weights + offset) + step;
      store(weights + offset, velocity);
      store(weights, w + (nesterov ? rule.momentum * velocity + step : velocity));
    });
  };
  rule.nesterov ? with_momentum(std::true_type{}) : with_momentum(std::false_type{});
}

}  // namespace
}  // namespace ncfast
