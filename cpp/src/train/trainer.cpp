#include "train/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"
#include "train/names.hpp"
#include "train/solvers.hpp"

namespace ncfast {
namespace {

// An annealed fit needs its whole schedule, so it is not stopped for slow progress.
Limits automatic_limits(const SolverDefaults& defaults, Solver solver, Schedule schedule,
                        bool validates) {
  const bool annealed = uses_minibatches(solver) && schedule == Schedule::cosine;
  const double tol = annealed && !validates ? 0 : 1e-4;
  const Index patience = annealed ? std::max<Index>(10, defaults.max_iter / 4)
                         : uses_minibatches(solver) || solver == Solver::lm ? 10
                                                                            : 25;
  return {defaults.max_iter, tol, patience, defaults.n_init};
}

// An automatic size is evened out, so that no pass ends on a small and noisy batch.
Index batch_size(const GradientOptions& options, const SolverDefaults& defaults, Index samples) {
  if (options.batch_size) return std::min(*options.batch_size, samples);
  return divide_up(samples, divide_up(samples, defaults.batch_size));
}

}  // namespace

Solver solver_for(const GradientOptions& options, Start start, Solver proposed) {
  if (start != Start::partial) return options.solver.value_or(proposed);
  const Solver solver = options.solver.value_or(Solver::adam);
  require(uses_minibatches(solver), "partial_fit needs solver 'sgd' or 'adam'; got '",
          name_of(solver, solver_names), "'");
  require(!options.early_stopping.value_or(false), "partial_fit does not support early_stopping");
  return solver;
}

template <class T>
void minimise(const Task<T>& task, const GradientOptions& options, const SolverDefaults& defaults,
              Start start, Parameters<T>& parameters, Report& report) {
  const Samples& samples = task.training.samples();
  const Solver solver = solver_for(options, start, defaults.solver);
  const bool streaming = start == Start::partial;
  const bool validates = task.validation && options.early_stopping.value_or(true);
  const bool open_ended = streaming || options.warm_start || options.max_iter || validates;
  Schedule schedule =
      options.learning_rate.value_or(open_ended ? Schedule::constant : Schedule::cosine);
  if (streaming && schedule == Schedule::cosine) schedule = Schedule::constant;
  const bool evidence = options.evidence || (!options.alpha && defaults.evidence);
  require(!evidence || !uses_minibatches(solver),
          "alpha='evidence' needs a full-batch solver, such as 'lm'; got '",
          name_of(solver, solver_names), "'");

  SolverChoices choices{solver, options.alpha.value_or(defaults.alpha), samples.size(), 0, 0};
  if (!options.alpha) choices.alpha *= samples.total_weight() / samples.count();
  if (evidence && !task.initialise && parameters.choices.effective_parameters > 0) {
    choices.alpha = parameters.choices.alpha;
    choices.effective_parameters = parameters.choices.effective_parameters;
  }
  if (uses_minibatches(solver)) {
    choices.batch_size = batch_size(options, defaults, samples.size());
    choices.learning_rate_init = options.learning_rate_init.value_or(
        schedule == Schedule::cosine ? defaults.peak_learning_rate : defaults.learning_rate);
  }
  if (solver != parameters.choices.solver) {
    parameters.reset_moments();
    report.patience.reset();
  }
  parameters.choices = choices;

  Driver driver(options, automatic_limits(defaults, solver, schedule, validates), streaming);
  const auto train = [&](Parameters<T>& trained, Report& history) {
    Loop loop;
    loop.loss_floor = uses_minibatches(solver) ? 0.1 : 1e-12;
    if (validates)
      stop_early(loop, trained.values, [&] {
        if (task.validation_score)
          trained.validation_scores.push_back(task.validation_score(trained.data()));
        return task.validation->mean_loss(trained.data());
      });
    (uses_minibatches(solver)
         ? train_on_minibatches<T>
         : train_on_full_batch<T>)({task.training, options, driver, loop, schedule,
                                    defaults.clip_norm, evidence, streaming},
                                   trained, history);
  };
  fit_best(driver, task.initialise, parameters, report, train);
}

template void minimise(const Task<float>&, const GradientOptions&, const SolverDefaults&, Start,
                       Parameters<float>&, Report&);
template void minimise(const Task<double>&, const GradientOptions&, const SolverDefaults&, Start,
                       Parameters<double>&, Report&);

}  // namespace ncfast
