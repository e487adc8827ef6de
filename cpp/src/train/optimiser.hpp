// Full-batch optimisers. They see a smooth function of a vector of doubles, and nothing of models.
#pragma once

#include <memory>
#include <ncfast/gradient_options.hpp>

#include "base/buffer.hpp"
#include "linalg/eigen.hpp"
#include "train/parameters.hpp"

namespace ncfast {

using Vector = Eigen::VectorXd;

struct Point {
  Vector weights;
  Vector gradient;
  double loss = 0;  ///< May be NaN or infinite at a trial point.
};

class Problem {
 public:
  virtual ~Problem() = default;

  virtual Point at(Vector weights) = 0;
  /// Cheaper than `at`.
  virtual double loss_at(const Vector& weights) = 0;
  /// The upper triangle of the Gauss-Newton approximation to the Hessian.
  virtual PaddedMatrix<double> curvature(const Vector& weights) = 0;
};

class Optimiser {
 public:
  virtual ~Optimiser() = default;

  /// Moves `point` by one iteration. False if no step lowers the loss, which ends the fit.
  virtual bool advance(Problem& problem, Point& point) = 0;

  /// Its state, in `scalar` and `vectors`.
  virtual Checkpoint save() const = 0;
  /// The inverse, for a new optimiser. The state may come from a damaged file.
  virtual void restore(const Checkpoint& saved) = 0;
};

std::unique_ptr<Optimiser> make_optimiser(Solver solver);
std::unique_ptr<Optimiser> make_levenberg_marquardt();

}  // namespace ncfast
