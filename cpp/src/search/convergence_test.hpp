// The stopping rule of models that have converged when their prototypes no longer move.
#pragma once

#include "train/driver.hpp"

namespace ncfast {

class ConvergenceTest {
 public:
  explicit ConvergenceTest(const Limits& limits) : limits_(limits) {}

  /// "tol" once `movement <= tol * scale` has held for `n_iter_no_change` passes; else null.
  const char* stop_reason(double movement, double scale) {
    passes_within_ = limits_.tol > 0 && movement <= limits_.tol * scale ? passes_within_ + 1 : 0;
    return passes_within_ >= limits_.n_iter_no_change ? "tol" : nullptr;
  }

 private:
  Limits limits_;
  Index passes_within_ = 0;
};

}  // namespace ncfast
