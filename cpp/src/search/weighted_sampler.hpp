// Drawing numbers with unequal chances.
#pragma once

#include <algorithm>
#include <vector>

#include "base/random.hpp"

namespace ncfast {

/// Draws numbers below `count`, with chances in proportion to `weight(number)`.
class WeightedSampler {
 public:
  template <class Weight>
  WeightedSampler(Index count, Weight weight) : cumulative_(count) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) cumulative_[i] = sum += weight(i);
  }
  explicit WeightedSampler(const std::vector<double>& weights)
      : WeightedSampler(Index(weights.size()), [&](Index i) { return weights[i]; }) {}

  bool empty() const { return !(cumulative_.back() > 0); }
  Index draw(Random& random) const {
    const double point = random.uniform() * cumulative_.back();
    return std::upper_bound(cumulative_.begin(), cumulative_.end() - 1, point) -
           cumulative_.begin();
  }

 private:
  std::vector<double> cumulative_;
};

}  // namespace ncfast
