// Training an Objective by any solver: the entry point for every differentiable model.
#pragma once

#include <functional>
#include <ncfast/row_model.hpp>

#include "data/split.hpp"
#include "train/fit.hpp"
#include "train/objective.hpp"

namespace ncfast {

constexpr bool uses_minibatches(Solver solver) {
  return solver == Solver::sgd || solver == Solver::adam;
}

/// What a model proposes, from its data, for the options that are left automatic.
struct SolverDefaults {
  Solver solver = Solver::adam;
  Index max_iter = 200;
  Index n_init = 1;
  double alpha = 1e-4;
  bool evidence = false;  ///< Treat `alpha` as a first guess, for the evidence to improve.
  Index batch_size = 32;
  double learning_rate = 1e-3;
  /// The rate when it is annealed, which it is unless the schedule or `max_iter` is given.
  double peak_learning_rate = 3e-3;
  double clip_norm = 0;
};

/// The solver that a fit will use: the user's, Adam for `partial_fit`, or else `proposed`.
Solver solver_for(const GradientOptions& options, Start start, Solver proposed);

template <class T>
struct Task {
  const Objective<T>& training;
  /// Turns on early stopping, unless `early_stopping` is false.
  const Objective<T>* validation = nullptr;
  /// Draws starting values from the parameters' own generator, once for each restart. Left empty,
  /// training goes on from the values that are there.
  std::function<void(Parameters<T>&)> initialise;
  /// Optional: the score of some parameters on the validation rows, which is only recorded.
  std::function<double(const T*)> validation_score = {};
};

/// Trains `parameters`, whose layout equals the objectives', and adds to `report`.
template <class T>
void minimise(const Task<T>& task, const GradientOptions& options, const SolverDefaults& defaults,
              Start start, Parameters<T>& parameters, Report& report);

}  // namespace ncfast
