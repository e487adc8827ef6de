#include <algorithm>
#include <cmath>

#include "linalg/linalg.hpp"
#include "train/optimiser.hpp"

namespace ncfast {
namespace {

// Solves (H + damping I) step = -gradient. The damping follows how well the quadratic model
// foretold the last fall in loss, by Nielsen's rule.
class LevenbergMarquardt : public Optimiser {
  bool advance(Problem& problem, Point& point) override {
    const PaddedMatrix<double> curvature = problem.curvature(point.weights);
    const Index size = curvature.rows();
    double stiffest = 1e-300;
    for (Index i = 0; i < size; ++i) stiffest = std::max(stiffest, curvature(i, i));
    damping_ = damping_ == 0 ? 0.1 * stiffest : std::max(damping_, 1e-14 * stiffest);

    PaddedMatrix<double> factor;
    for (double growth = 2; damping_ < 1e12 * stiffest; damping_ *= growth, growth *= 2) {
      factor = curvature;
      for (Index i = 0; i < size; ++i) factor(i, i) += damping_;
      if (!cholesky(factor.view())) continue;  // Counts as a rejected step.
      Vector step = -point.gradient;
      cholesky_solve(factor.view(), step.data());
      Point there = problem.at(point.weights + step);
      const double foretold = step.dot(damping_ * step - point.gradient) / 2;
      const double agreement = (point.loss - there.loss) / foretold;
      if (!(agreement > 0)) continue;
      damping_ *= std::max(1.0 / 3, 1 - std::pow(2 * agreement - 1, 3));
      point = std::move(there);
      return true;
    }
    damping_ = 0;
    return false;
  }

  Checkpoint save() const override { return {damping_}; }
  void restore(const Checkpoint& saved) override { damping_ = saved.scalar; }

  double damping_ = 0;
};

}  // namespace

std::unique_ptr<Optimiser> make_levenberg_marquardt() {
  return std::make_unique<LevenbergMarquardt>();
}

}  // namespace ncfast
