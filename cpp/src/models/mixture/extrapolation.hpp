// Squared extrapolation (SQUAREM): where components overlap, EM creeps along a nearly straight
// path, and two of its steps tell how far to leap.
#pragma once

#include <optional>

#include "models/mixture/gaussians.hpp"
#include "models/mixture/plan.hpp"

namespace ncfast {

class Extrapolation {
 public:
  /// Takes EM's iterates in turn. After each third it may give a valid mixture farther along their
  /// path, with no variance below `floor`. The caller must check that it is better.
  std::optional<Gaussians> leap(const Gaussians& iterate, const std::vector<double>& floor);
  /// The last leap was no better, so the next is shorter.
  void overshot();

 private:
  std::vector<Gaussians> path_;
  double last_stride_ = 1, longest_stride_ = mixture_tuning::stride_growth;
};

}  // namespace ncfast
