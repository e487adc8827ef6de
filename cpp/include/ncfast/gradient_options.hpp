// Options of every model that learns by following a gradient.
#pragma once

#include <ncfast/options.hpp>

namespace ncfast {

enum class Solver {
  sgd,       ///< Minibatch descent with momentum.
  adam,      ///< Kingma and Ba's minibatch method.
  rprop,     ///< Full batch, by the gradient's signs.
  steepest,  ///< Steepest descent with a parabolic line search.
  cg,        ///< Conjugate gradients.
  scg,       ///< Moller's scaled conjugate gradients.
  lbfgs,     ///< Limited-memory BFGS.
  lm,        ///< Levenberg-Marquardt.
  ridge      ///< For sequences: a fixed random hidden layer and a least-squares read-out.
};

/// How the learning rate of `sgd` and `adam` changes.
enum class Schedule {
  constant,
  invscaling,  ///< Divided by (samples seen + 1) ^ `power_t` after each pass.
  adaptive,    ///< Divided by 5 whenever progress stops.
  cosine       ///< A short ramp up, then half a cosine down to zero at `max_iter`.
};

struct GradientOptions : IterativeOptions {
  Auto<Solver> solver;
  /// Weight decay: `alpha / 2 * |weights|^2`, in scaled units, is added to the summed loss of each
  /// batch. Biases do not decay.
  Auto<double> alpha;
  /// Re-estimate `alpha` during the fit by MacKay's evidence: Python's `alpha="evidence"`.
  bool evidence = false;
  /// Stop when the loss on held-out rows stops falling, and go back to the best weights. Empty:
  /// only when a validation set is passed.
  Auto<bool> early_stopping;
  /// The share of rows held out when no validation set is passed.
  double validation_fraction = 0.1;
  /// The most evaluations of the loss by a full-batch solver.
  std::optional<Index> max_fun;

  // For sgd and adam.
  Auto<Index> batch_size;  ///< Rows for each step of the weights.
  bool shuffle = true;     ///< Take the rows in a new random order in each pass.
  Auto<Schedule> learning_rate;
  /// If the fit diverges, it starts again at a tenth of the rate.
  Auto<double> learning_rate_init;
  /// The exponent of `Schedule::invscaling`.
  double power_t = 0.5;
  /// For sgd: the share of the last step that is kept, and whether the gradient looks ahead.
  double momentum = 0.9;
  bool nesterovs_momentum = true;
  /// For adam: how the gradient's mean and mean square decay, and what is added to the root.
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-8;

  void describe(Fields& fields, bool offers_ridge = false);
};

/// What a fit settled on for the options that were left to it.
struct SolverChoices {
  Solver solver = Solver::adam;
  double alpha = 0;
  Index batch_size = 0;
  double learning_rate_init = 0;
  /// MacKay's number of well-determined parameters; 0 unless the evidence was used.
  double effective_parameters = 0;
};

}  // namespace ncfast
