// From options and data to a trained mixture of experts: the rules behind "auto", and the start.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/by_rows.hpp"
#include "data/moments.hpp"
#include "models/ensemble/experts_em.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

ExpertsShape plan_shape(const ExpertsOptions& options, const Dataset& data) {
  const auto layers = [&](std::vector<Index> sizes, Index outputs) {
    sizes.insert(sizes.begin(), data.x.cols);
    sizes.push_back(outputs);
    return sizes;
  };
  const bool classifies = data.classes.size() > 0;
  require(options.n_experts * (length(options.expert_hidden_sizes) + 1) <= 4 * most_experts,
          "the experts may have at most ", 4 * most_experts, " layers in all");
  return {options.n_experts,
          layers(options.expert_hidden_sizes, classifies ? data.classes.size() : data.y.cols),
          layers(options.gate_hidden_sizes, options.n_experts), options.activation, classifies};
}

bool is_linear(const ExpertsShape& shape) {
  return shape.expert_sizes.size() == 2 && shape.gate_sizes.size() == 2;
}

// EM's cost grows with the square of a network's size, which its fewer passes repay only so far.
bool suits_em(const ExpertsShape& shape) {
  return is_linear(shape) &&
         (shape.gate_sizes[0] + 1) * std::max(shape.n_experts, shape.n_outputs()) <= 256;
}

Recipe plan_recipe(const ExpertsShape& shape, double work_per_pass) {
  Recipe recipe;
  const bool large = work_per_pass > 1e9;
  recipe.solver = large ? Solver::adam : Solver::lbfgs;
  recipe.max_iter = large ? Index(std::clamp(1e11 / work_per_pass, 20.0, 100.0)) : 500;
  recipe.n_init = Index(std::clamp(5e7 / work_per_pass, 1.0, 10.0));
  recipe.alpha = shape.classifies ? 0.3 : is_linear(shape) ? 0.01 : 0.1;
  recipe.batch_size = 128;
  recipe.learning_rate = 3e-3;
  recipe.peak_learning_rate = 1e-2;
  // The gradient grows without bound as an expert's noise shrinks.
  recipe.clip_norm = shape.classifies ? 0 : 1;
  return recipe;
}

// Each expert starts at a row of its own, with that row's target. Given a `sharpness`, a linear
// gate hands it the inputs nearest that row: the logits are minus half the squared distances,
// scaled.
template <class T>
void draw_start(const ExpertsState<T>& state, const Dataset& data, const Scaling& input,
                double sharpness, Parameters<T>& p) {
  for (const Network<T>& network : state.networks)
    network.initialise(
        p.data(), p.random,
        network.depth() == 1 ? std::optional(0.1 / std::sqrt(double(data.x.cols))) : std::nullopt);
  RowIds rows = draw_rows(data.samples, state.gate(), p.random);
  p.random.shuffle(rows);
  const Network<T>& gate = state.networks.back();
  const double scale = sharpness / double(data.x.cols);
  for (Index k = 0; k < length(rows); ++k) {
    for (Index j = 0; j < state.log_noise.cols; ++j)
      p[state.networks[k].last().biases](0, j) = T(state.targets.apply(data.y.at(rows[k], j), j));
    for (Index j = 0; j < data.x.cols && gate.depth() == 1; ++j) {
      const double centre = std::clamp(input.apply(data.x.at(rows[k], j), j), -3.0, 3.0);
      p[gate.layer(0).weights](j, k) += T(scale * centre);
      p[gate.layer(0).biases](0, k) -= T(scale * centre * centre / 2);
    }
  }
}

template <class T>
void run_em(const Task<T>& task, const ExpertsObjective<T>& training, const ExpertsOptions& options,
            const Recipe& recipe, ExpertsState<T>& state, Report& report) {
  const Samples& samples = training.samples();
  state.parameters.choices = {
      Solver::lbfgs,
      options.alpha.value_or(recipe.alpha * samples.total_weight() / samples.count()),
      samples.size()};
  const Objective<T>* validation =
      options.early_stopping.value_or(true) ? task.validation : nullptr;
  Driver driver(options, {recipe.max_iter, 1e-4, 10, recipe.n_init});
  struct Run {
    Parameters<T> parameters;
    double damping;
    Report report;
  };
  const auto attempt = [&] {
    Run run{state.parameters, state.damping, report};
    if (task.initialise) {
      run.parameters.random = state.parameters.random.fork();
      task.initialise(run.parameters);
    }
    train_by_em(training, validation, driver, run.parameters, run.damping, run.report);
    return run;
  };
  Run best = task.initialise ? driver.best_of(attempt) : attempt();
  state.parameters = std::move(best.parameters);
  state.damping = best.damping;
  report = std::move(best.report);
}

}  // namespace

template <class T>
ExpertsState<T> fit_experts(const ExpertsOptions& options, double noise_prior, Dataset data,
                            const ExpertsState<T>* previous, Scaling& input, Report& report) {
  require(options.em || options.solver != Solver::lm,
          "solver='lm' does not apply to a mixture of experts; 'em' takes the same kind of step");
  require(!options.evidence, "alpha='evidence' does not apply to a mixture of experts");
  const ExpertsShape shape = plan_shape(options, data);
  // Growing noise absorbs wild steps, so the loss would not show that the fit has diverged.
  const double rate = options.learning_rate_init.value_or(0);
  require(shape.classifies || rate <= 0.3,
          "learning_rate_init must be at most 0.3 for experts that learn their noise; got ", rate);
  require(!previous || (shape.expert_sizes == previous->shape.expert_sizes &&
                        shape.gate_sizes == previous->shape.gate_sizes &&
                        shape.activation == previous->shape.activation),
          "a fit that goes on from an earlier one needs the same experts, gate and activation");
  ExpertsState<T> state = previous ? *previous : ExpertsState<T>();
  if (!previous) {
    state.shape = shape;
    state.parameters = Parameters<T>(state.build(), options.random_state);
    const Moments inputs = measure(data.x, data.samples);
    input = options.standardize ? inputs.standardizing() : Scaling(data.x.cols);
    state.targets = Scaling(shape.n_outputs());
    if (!shape.classifies) {
      const Moments targets = measure(data.y, data.samples, Missing::refuse, "y");
      if (options.standardize) state.targets = targets.standardizing_targets();
    }
  }
  state.by_em = options.em || (!options.solver && suits_em(shape));

  if (options.shuffle && !state.by_em) data = ready_to_shuffle(data);
  const Start start = previous ? Start::warm : Start::fresh;
  const Split split = hold_out(options, start, data, state.parameters.split_seed);
  const Dataset held_out = validation_rows(data, split);
  data.samples = split.training;
  const ExpertsObjective<T> training(state, input, data, noise_prior);
  const ExpertsObjective<T> validation(state, input, held_out, 0, data.validation != nullptr);
  const Recipe recipe =
      plan_recipe(shape, double(data.samples.size()) * training.work_per_sample());

  // Experts may divide the inputs, or the answers to the same inputs: restarts try each in turn.
  Task<T> task{training, held_out.samples.size() > 0 ? &validation : nullptr, {}};
  Index restart = 0;
  if (!previous)
    task.initialise = [&](Parameters<T>& p) {
      draw_start(state, data, input, restart++ % 2 ? 0 : 4, p);
    };
  if (state.by_em)
    run_em(task, training, options, recipe, state, report);
  else
    minimise(task, options, recipe, start, state.parameters, report);
  return state;
}

template ExpertsState<float> fit_experts(const ExpertsOptions&, double, Dataset,
                                         const ExpertsState<float>*, Scaling&, Report&);
template ExpertsState<double> fit_experts(const ExpertsOptions&, double, Dataset,
                                          const ExpertsState<double>*, Scaling&, Report&);

}  // namespace ncfast
