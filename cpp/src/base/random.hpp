// Random numbers that are the same on every platform, which the standard distributions are not.
#pragma once

#include <cmath>
#include <cstdint>
#include <ncfast/view.hpp>
#include <optional>
#include <random>
#include <utility>

namespace ncfast {

/// Steele, Lea and Flood's SplitMix64. Its whole state is one integer, which is easy to save.
class Random {
 public:
  explicit Random(std::uint64_t state = 0) : state_(state) {}

  static Random from_seed(std::optional<std::int64_t> random_state) {
    return Random(Random(random_state ? *random_state : std::random_device()()).bits());
  }

  std::uint64_t state() const { return state_; }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// An independent generator, such as for one restart or one member.
  Random fork() { return Random(bits()); }

  /// In [0, 1).
  double uniform() { return double(std::int64_t(bits() >> 11)) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// In [0, n).
  Index below(Index n) { return Index(uniform() * double(n)); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

  template <class Item>
  void shuffle(Item* items, Index count) {
    for (Index i = count - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }
  template <class Container>
  void shuffle(Container& items) {
    shuffle(items.data(), Index(items.size()));
  }

 private:
  std::uint64_t state_;
};

}  // namespace ncfast
