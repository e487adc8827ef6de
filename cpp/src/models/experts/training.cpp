// From options and data to a trained mixture of experts: the start, and the call to a solver.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/moments.hpp"
#include "models/experts/em.hpp"
#include "models/experts/plan.hpp"

namespace ncfast {
namespace {

// Each expert starts at a row of its own, with that row's target. If it `divides`, a linear
// gate hands it the inputs nearest that row: the logits are minus half the squared distances,
// scaled.
template <class T>
void draw_start(const ExpertsState<T>& state, const Dataset& data, const Scaling& input,
                const ExpertsPlan& plan, bool divides, Parameters<T>& p) {
  for (const Network<T>& network : state.networks)
    network.initialise(p.data(), p.random,
                       network.depth() == 1 ? std::optional(plan.linear_range) : std::nullopt);
  RowIds rows = draw_rows(data.samples, state.gate(), p.random);
  p.random.shuffle(rows);
  const Network<T>& gate = state.networks.back();
  const double scale = divides ? plan.gate_sharpness : 0;
  for (Index k = 0; k < length(rows); ++k) {
    for (Index j = 0; j < state.log_noise.cols; ++j)
      p[state.networks[k].last().biases](0, j) = T(state.targets.apply(data.y.at(rows[k], j), j));
    for (Index j = 0; j < data.x.cols && gate.depth() == 1; ++j) {
      const double centre = std::clamp(input.apply(data.x.at(rows[k], j), j), -plan.farthest_start,
                                       plan.farthest_start);
      p[gate.layer(0).weights](j, k) += T(scale * centre);
      p[gate.layer(0).biases](0, k) -= T(scale * centre * centre / 2);
    }
  }
}

template <class T>
void run_em(const Task<T>& task, const ExpertsObjective<T>& training, const ExpertsOptions& options,
            const ExpertsPlan& plan, ExpertsState<T>& state, Report& report) {
  const Samples& samples = training.samples();
  state.parameters.choices = {
      Solver::lbfgs,
      options.alpha.value_or(plan.defaults.alpha * samples.total_weight() / samples.count()),
      samples.size()};
  Driver driver(options, plan.em_limits);
  fit_best(driver, bool(task.initialise), state, report, [&](ExpertsState<T>& run, Report& own) {
    if (task.initialise) {
      run.parameters.random = state.parameters.random.fork();
      task.initialise(run.parameters);
    }
    train_by_em(training, task.validation, driver, run.parameters, run.damping, own);
  });
}

}  // namespace

template <class T>
ExpertsState<T> fit_experts(const ExpertsOptions& options, double noise_prior, Dataset data,
                            const ExpertsState<T>* previous, Report& report) {
  const Scaling& input = data.scaling();
  const bool classifies = data.classes.size() > 0;
  const ExpertsShape shape =
      plan_shape(options, data.x.cols, classifies ? data.classes.size() : data.y.cols, classifies);
  require(!previous || (shape.expert_sizes == previous->shape.expert_sizes &&
                        shape.gate_sizes == previous->shape.gate_sizes &&
                        shape.activation == previous->shape.activation),
          "a fit that goes on from an earlier one needs the same experts, gate and activation");
  ExpertsState<T> state = previous ? *previous : ExpertsState<T>();
  if (!previous) {
    state.shape = shape;
    state.parameters = Parameters<T>(state.build(), options.random_state);
    state.targets = Scaling(shape.n_outputs());
    if (!shape.classifies) {
      const Moments targets = measure(data.y, data.samples, Missing::refuse, "y");
      if (options.standardize) state.targets = targets.standardizing_targets();
    }
  }
  state.by_em = trains_by_em(options, shape);

  const Start start = previous ? Start::warm : Start::fresh;
  const RowUse use{options.shuffle && !state.by_em, options.early_stopping,
                   options.validation_fraction};
  const FitRows rows = divide_rows<T>(data, use, start, state.parameters.split_seed);
  const ExpertsObjective<T> training(state, input, rows.training, noise_prior);
  const ExpertsObjective<T> validation(state, input, rows.validation, 0,
                                       data.validation != nullptr);
  const ExpertsPlan plan =
      plan_experts(shape, double(rows.training.samples.size()) * training.work_per_sample());

  // Experts may divide the inputs, or the answers to the same inputs: restarts try each in turn.
  Task<T> task{training, rows.validates() ? &validation : nullptr, {}};
  Index restart = 0;
  if (!previous)
    task.initialise = [&](Parameters<T>& p) {
      draw_start(state, rows.training, input, plan, restart++ % 2 == 0, p);
    };
  if (state.by_em)
    run_em(task, training, options, plan, state, report);
  else
    minimise(task, options, plan.defaults, start, state.parameters, report);
  return state;
}

template ExpertsState<float> fit_experts(const ExpertsOptions&, double, Dataset,
                                         const ExpertsState<float>*, Report&);
template ExpertsState<double> fit_experts(const ExpertsOptions&, double, Dataset,
                                          const ExpertsState<double>*, Report&);

}  // namespace ncfast
