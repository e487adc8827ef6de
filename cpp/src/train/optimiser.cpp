// The optimisers that need only the gradient.
#include "train/optimiser.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "train/line_search.hpp"
#include "train/rprop.hpp"

namespace ncfast {
namespace {

std::vector<double> stored(const Vector& vector) { return {vector.begin(), vector.end()}; }

// A first step of at most unit length.
double cautious_step(const Point& point) { return 1 / std::max(1.0, point.gradient.norm()); }

// Polak-Ribiere; clamping at zero restarts along the negative gradient.
void conjugate(Vector& direction, const Vector& gradient, const Vector& previous) {
  const double beta = std::max(0.0, gradient.dot(gradient - previous) / previous.squaredNorm());
  direction = beta * direction - gradient;
  if (!(direction.dot(gradient) < 0)) direction = -gradient;
}

class SteepestDescent : public Optimiser {
  bool advance(Problem& problem, Point& point) override {
    step_ =
        parabolic_search(problem, point, -point.gradient, step_ > 0 ? step_ : cautious_step(point));
    return step_ > 0;
  }

  Checkpoint save() const override { return {step_}; }
  void restore(const Checkpoint& saved) override { step_ = saved.scalar; }

  double step_ = 0;
};

class ConjugateGradients : public Optimiser {
  bool advance(Problem& problem, Point& point) override {
    const bool fresh = fall_ == 0;
    if (fresh) direction_ = -point.gradient;
    const Vector previous = point.gradient;
    const double slope = previous.dot(direction_);
    // The first trial expects the loss to fall as it did along the last direction.
    fall_ = slope * wolfe_search(problem, point, direction_,
                                 fresh ? cautious_step(point) : fall_ / slope, 0.2);
    if (fall_ == 0) return !fresh && advance(problem, point);
    conjugate(direction_, point.gradient, previous);
    return true;
  }

  Checkpoint save() const override {
    return fall_ == 0 ? Checkpoint() : Checkpoint{fall_, {stored(direction_)}};
  }
  void restore(const Checkpoint& saved) override {
    if (saved.vectors.empty()) return;
    fall_ = saved.scalar;
    direction_ = map(saved.vectors[0]);
  }

  Vector direction_;
  double fall_ = 0;
};

// Moller (1993): the curvature along the direction, from a difference of gradients, replaces the
// line search, and a trust parameter keeps it positive.
class ScaledConjugateGradients : public Optimiser {
  bool advance(Problem& problem, Point& point) override {
    if (direction_.size() == 0) direction_ = -point.gradient;
    const double squared = direction_.squaredNorm(), descent = -direction_.dot(point.gradient);
    if (!(squared > 0)) return false;
    const double sigma = 1e-4 / std::sqrt(squared);
    const Point nearby = problem.at(point.weights + sigma * direction_);
    const double bend = direction_.dot(nearby.gradient - point.gradient) / sigma;
    if (bend + trust_ * squared <= 0) trust_ = -2 * bend / squared;

    for (; trust_ < 1e20; trust_ *= 4) {
      const double step = descent / (bend + trust_ * squared);
      Point there = problem.at(point.weights + step * direction_);
      const double agreement = 2 * (point.loss - there.loss) / (step * descent);
      if (!(agreement > 0)) continue;
      if (agreement > 0.75) trust_ = std::max(trust_ / 4, least_trust);
      if (agreement < 0.25) trust_ *= 4;
      conjugate(direction_, there.gradient, point.gradient);
      point = std::move(there);
      return true;
    }
    return false;
  }

  Checkpoint save() const override {
    return direction_.size() == 0 ? Checkpoint() : Checkpoint{trust_, {stored(direction_)}};
  }
  void restore(const Checkpoint& saved) override {
    if (saved.vectors.empty()) return;
    trust_ = std::max(saved.scalar, least_trust);
    direction_ = map(saved.vectors[0]);
  }

  static constexpr double least_trust = 1e-15;
  Vector direction_;
  double trust_ = 1e-4;
};

class Lbfgs : public Optimiser {
  struct Change {
    Vector weights, gradient;
    double curvature;
  };
  static constexpr std::size_t memory = 20;

  // The two-loop recursion.
  Vector direction(const Vector& gradient) const {
    Vector q = -gradient;
    double shares[memory];
    for (Index i = length(history_) - 1; i >= 0; --i) {
      shares[i] = history_[i].weights.dot(q) / history_[i].curvature;
      q -= shares[i] * history_[i].gradient;
    }
    if (!history_.empty()) q *= history_.back().curvature / history_.back().gradient.squaredNorm();
    for (Index i = 0; i < length(history_); ++i)
      q += (shares[i] - history_[i].gradient.dot(q) / history_[i].curvature) * history_[i].weights;
    return q;
  }

  bool advance(Problem& problem, Point& point) override {
    const Point before = point;
    const double step = history_.empty() ? cautious_step(point) : 1;
    if (wolfe_search(problem, point, direction(point.gradient), step, 0.9) == 0) {
      if (history_.empty()) return false;
      history_.clear();
      return advance(problem, point);
    }
    remember(point.weights - before.weights, point.gradient - before.gradient);
    return true;
  }

  void remember(Vector weights, Vector gradient) {
    const double curvature = weights.dot(gradient);
    if (!(curvature > 1e-10 * weights.norm() * gradient.norm())) return;
    if (history_.size() == memory) history_.pop_front();
    history_.push_back({std::move(weights), std::move(gradient), curvature});
  }

  Checkpoint save() const override {
    Checkpoint saved;
    for (const Change& change : history_) {
      saved.vectors.push_back(stored(change.weights));
      saved.vectors.push_back(stored(change.gradient));
    }
    return saved;
  }
  void restore(const Checkpoint& saved) override {
    for (Index i = 0; i + 1 < length(saved.vectors); i += 2)
      remember(map(saved.vectors[i]), map(saved.vectors[i + 1]));
  }

  std::deque<Change> history_;
};

class ResilientDescent : public Optimiser {
  bool advance(Problem& problem, Point& point) override {
    if (rule_.steps.size() == 0) rule_ = Rprop(point.weights.size(), 0.01);
    Point there = problem.at(point.weights + rule_.step(point.gradient));
    if (std::isfinite(there.loss))
      point = std::move(there);
    else
      rule_.steps /= 10;
    return true;
  }

  Checkpoint save() const override {
    if (rule_.steps.size() == 0) return {};
    return {0, {stored(rule_.steps), stored(rule_.signs)}};
  }
  void restore(const Checkpoint& saved) override {
    if (saved.vectors.size() != 2) return;
    rule_.steps = map(saved.vectors[0]);
    rule_.signs = map(saved.vectors[1]);
  }

  Rprop rule_{0, 0};
};

}  // namespace

std::unique_ptr<Optimiser> make_optimiser(Solver solver) {
  switch (solver) {
    case Solver::rprop: return std::make_unique<ResilientDescent>();
    case Solver::steepest: return std::make_unique<SteepestDescent>();
    case Solver::cg: return std::make_unique<ConjugateGradients>();
    case Solver::scg: return std::make_unique<ScaledConjugateGradients>();
    case Solver::lm: return make_levenberg_marquardt();
    default: return std::make_unique<Lbfgs>();
  }
}

}  // namespace ncfast
