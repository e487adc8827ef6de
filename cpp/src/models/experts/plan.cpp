#include "models/experts/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace ncfast {
namespace {

bool is_linear(const ExpertsShape& shape) {
  return shape.expert_sizes.size() == 2 && shape.gate_sizes.size() == 2;
}

}  // namespace

ExpertsShape plan_shape(const ExpertsOptions& options, Index inputs, Index outputs,
                        bool classifies) {
  require(options.em || options.solver != Solver::lm,
          "solver='lm' does not apply to a mixture of experts; 'em' takes the same kind of step");
  require(!options.evidence, "alpha='evidence' does not apply to a mixture of experts");
  require(options.n_experts * (length(options.expert_hidden_sizes) + 1) <= 4 * most_experts,
          "the experts may have at most ", 4 * most_experts, " layers in all");
  // Growing noise absorbs wild steps, so the loss would not show that the fit has diverged.
  constexpr double highest_rate = 0.3;
  const double rate = options.learning_rate_init.value_or(0);
  require(classifies || rate <= highest_rate, "learning_rate_init must be at most ", highest_rate,
          " for experts that learn their noise; got ", rate);
  const auto layers = [&](std::vector<Index> sizes, Index last) {
    sizes.insert(sizes.begin(), inputs);
    sizes.push_back(last);
    return sizes;
  };
  return {options.n_experts, layers(options.expert_hidden_sizes, outputs),
          layers(options.gate_hidden_sizes, options.n_experts), options.activation, classifies};
}

// EM's cost grows with the square of a network's size, which its fewer passes repay only so far.
bool trains_by_em(const ExpertsOptions& options, const ExpertsShape& shape) {
  constexpr Index most_weights = 256;
  const Index weights = (shape.gate_sizes[0] + 1) * std::max(shape.n_experts, shape.n_outputs());
  return options.em || (!options.solver && is_linear(shape) && weights <= most_weights);
}

ExpertsPlan plan_experts(const ExpertsShape& shape, double work_per_pass) {
  constexpr double most_full_batch_work = 1e9;  // Beyond it, hundreds of passes take too long.
  constexpr double minibatch_budget = 1e11;
  constexpr double restart_budget = 5e7;  // Local minima are many, so cheap fits are repeated.
  const bool large = work_per_pass > most_full_batch_work;
  ExpertsPlan plan;
  SolverDefaults& defaults = plan.defaults;
  defaults.solver = large ? Solver::adam : Solver::lbfgs;
  defaults.max_iter =
      large ? Index(std::clamp(minibatch_budget / work_per_pass, 20.0, 100.0)) : 500;
  defaults.n_init = Index(std::clamp(restart_budget / work_per_pass, 1.0, 10.0));
  // Separable classes drive weights without bound, and hidden units can over-fit.
  defaults.alpha = shape.classifies ? 0.3 : is_linear(shape) ? 0.01 : 0.1;
  defaults.batch_size = 128;
  defaults.learning_rate = 3e-3;
  defaults.peak_learning_rate = 1e-2;
  // The gradient grows without bound as an expert's noise shrinks.
  defaults.clip_norm = shape.classifies ? 0 : 1;
  plan.em_limits = {defaults.max_iter, 1e-4, 10, defaults.n_init};
  const auto inputs = double(shape.gate_sizes[0]);
  plan.linear_range = 0.1 / std::sqrt(inputs);
  plan.gate_sharpness = 4 / inputs;
  return plan;
}

}  // namespace ncfast
