#include "train/log_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ncfast {

double minimise_on_log_scale(const std::function<double(double)>& score, double start, double step,
                             double low, double high) {
  constexpr double least_gain = 1e-3;  // Smaller ones are noise, and not worth another step.
  const auto at = [&](double x) { return x < low || x > high ? HUGE_VAL : score(x); };
  double x = std::clamp(start, low, high), here = at(x);
  double ahead = at(x / step), behind;
  if (ahead < here * (1 - least_gain)) {
    step = 1 / step;
    behind = HUGE_VAL;
  } else {
    behind = std::exchange(ahead, at(x * step));
  }
  while (ahead < here * (1 - least_gain)) {
    x *= step;
    behind = std::exchange(here, ahead);
    ahead = at(x * step);
  }
  const double bend = ahead - 2 * here + behind;
  if (!(std::isfinite(bend) && here < ahead && here < behind)) return x;
  // On a grid, so that rounding errors in the scores do not move it.
  const double shift = std::round(16 * (behind - ahead) / (2 * bend)) / 16;
  if (bend * shift * shift / 2 < least_gain * here) return x;
  const double vertex = x * std::pow(step, shift);
  return at(vertex) < here ? vertex : x;
}

}  // namespace ncfast
