#include "train/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace ncfast {
namespace {

constexpr int most_trials = 40;

struct Trial {
  double step, loss, slope;
};

// The minimum of the cubic that matches both trials, kept well inside the interval between them.
double interpolate(const Trial& a, const Trial& b) {
  const double width = b.step - a.step;
  const double d1 = a.slope + b.slope - 3 * (b.loss - a.loss) / width;
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.slope * b.slope), width);
  const double share = 1 - (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return a.step + width * (std::isfinite(share) ? std::clamp(share, 0.05, 0.9) : 0.25);
}

}  // namespace

double parabolic_search(Problem& problem, Point& point, const Vector& direction, double step) {
  const auto probe = [&](double length) -> Trial {
    return {length, problem.loss_at(point.weights + length * direction), 0};
  };
  Trial a{0, point.loss, 0}, b = probe(step), c = b;
  for (int trial = 0; !(b.loss < a.loss); ++trial) {
    if (trial == most_trials) return 0;
    c = b;
    b = probe(b.step / 3);
  }
  if (c.step == b.step) c = probe(2 * b.step);
  for (int trial = 0; c.loss < b.loss && trial < most_trials; ++trial) {
    a = b;
    b = c;
    c = probe(2 * b.step);
  }
  const double left = (b.step - a.step) * (b.loss - c.loss);
  const double right = (b.step - c.step) * (b.loss - a.loss);
  const double vertex =
      b.step - ((b.step - a.step) * left - (b.step - c.step) * right) / (2 * (left - right));
  if (std::isfinite(vertex)) {
    Point there = problem.at(point.weights + vertex * direction);
    if (there.loss <= b.loss) {
      point = std::move(there);
      return vertex;
    }
  }
  point = problem.at(point.weights + b.step * direction);
  return b.step;
}

double wolfe_search(Problem& problem, Point& point, const Vector& direction, double step,
                    double flatness) {
  const Trial start{0, point.loss, point.gradient.dot(direction)};
  if (!(start.slope < 0)) return 0;
  Trial low = start, high = start;  // `low` is the best so far, and `high` the bracket's other end.
  bool bracketed = false;
  Point best;
  for (int trial = 0; trial < most_trials; ++trial) {
    Point there = problem.at(point.weights + step * direction);
    const Trial now{step, there.loss, there.gradient.dot(direction)};
    if (now.loss <= start.loss + 1e-4 * step * start.slope && now.loss < low.loss) {
      if (now.slope * (now.step - low.step) > 0) {
        high = low;
        bracketed = true;
      }
      low = now;
      best = std::move(there);
      if (std::abs(now.slope) <= -flatness * start.slope) break;
    } else {
      high = now;
      bracketed = true;
    }
    // Across so narrow a bracket, the loss changes by less than its rounding error.
    if (bracketed && -start.slope * std::abs(high.step - low.step) <= 1e-16 * std::abs(low.loss))
      break;
    step = bracketed ? interpolate(low, high) : 3 * step;
  }
  if (low.step > 0) point = std::move(best);
  return low.step;
}

}  // namespace ncfast
