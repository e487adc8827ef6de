#include "models/rbf/calibration.hpp"

#include <cmath>

#include "data/classes.hpp"
#include "linalg/eigen.hpp"

namespace ncfast::rbf {
namespace {

class LogLossSystem final : public System {
 public:
  LogLossSystem(SystemPointer inner, std::shared_ptr<const Points> probes,
                std::vector<double> class_weights)
      : System(inner->basis(), inner->total_weight()),
        inner_(std::move(inner)),
        probes_(std::move(probes)),
        class_weights_(std::move(class_weights)) {}

  Solution solve(double alpha, bool scored) const override {
    Solution solution = inner_->solve(alpha, false);
    if (!scored || !solution.solved()) return solution;
    const HeldOut held = inner_->held_out(alpha, *probes_);
    solution.score = std::fmin(platt_scaling(class_scores(held), class_weights_).loss, unscored);
    solution.mean_square = std::fmin(held.points.mean_square(held.errors), unscored);
    return solution;
  }

  HeldOut held_out(double alpha, const Points& sample) const override {
    return inner_->held_out(alpha, sample);
  }
  SystemPointer without(const Fold& fold, const Points& held) const override {
    return inner_->without(fold, held);
  }

 private:
  SystemPointer inner_;
  std::shared_ptr<const Points> probes_;
  std::vector<double> class_weights_;
};

}  // namespace

SystemPointer scored_by_log_loss(SystemPointer system, std::shared_ptr<const Points> probes,
                                 std::vector<double> class_weights) {
  return std::make_shared<const LogLossSystem>(std::move(system), std::move(probes),
                                               std::move(class_weights));
}

HeldOutScores class_scores(const HeldOut& held_out) {
  const Array<double>& observed = held_out.points.observed;
  HeldOutScores found{observed, {}, {}, observed.rows()};
  // A prediction far beyond the targets comes from a leverage near 1, and says no more than they.
  map(found.scores) = (map(observed) - map(held_out.errors)).cwiseMax(-3.0).cwiseMin(3.0);
  for (Index i = 0; i < observed.rows(); ++i) {
    found.codes.push_back(best_class(&observed(i, 0), observed.cols()));
    found.weights.push_back(held_out.points.observations[i].weight);
  }
  return found;
}

double mistakes(const HeldOut& held_out) {
  const auto [scores, codes, weights, distinct] = class_scores(held_out);
  double weight = 0;
  for (Index i = 0; i < scores.rows(); ++i)
    if (best_class(&scores(i, 0), scores.cols()) != codes[i]) weight += weights[i];
  return weight;
}

}  // namespace ncfast::rbf
