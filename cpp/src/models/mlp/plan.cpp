#include "models/mlp/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "models/mlp/state.hpp"
#include "nn/loss.hpp"
#include "nn/objective.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

// Fills in the output units and their loss, and returns how many there are.
Index plan_outputs(const MlpOptions& options, const Dataset& data, MlpStructure& structure) {
  const bool classifies = data.classes.size() > 0;
  const bool exclusive = classifies && !data.classes.multilabel;
  const Activation natural = exclusive && data.classes.size() > 2           ? Activation::softmax
                             : classifies || options.loss == Loss::log_loss ? Activation::logistic
                             : options.loss == Loss::poisson                ? Activation::exp
                                                                            : Activation::identity;
  const Activation output = options.output_activation.value_or(natural);
  const bool gives_chances = output == Activation::softmax || output == Activation::logistic;
  const Loss loss =
      options.loss.value_or(classifies && gives_chances ? Loss::log_loss : Loss::squared_error);
  require(output != Activation::softmax || exclusive,
          "output_activation='softmax' needs classes that exclude each other");
  require(loss != Loss::quantile || !classifies, "loss='quantile' is for regression");
  require(output != Activation::exp || !classifies, "output_activation='exp' is for regression");
  require_defined(loss, output);
  structure.output_activation = output;
  structure.loss = loss;
  if (!exclusive) return data.y.cols;
  return data.classes.size() == 2 && output != Activation::softmax ? 1 : data.classes.size();
}

std::vector<Index> layer_sizes(Index inputs, const std::vector<Index>& hidden, Index n_codes,
                               Index outputs) {
  std::vector<Index> sizes{inputs};
  for (const Index units : hidden) sizes.push_back(units);
  if (n_codes > 0) {
    sizes.push_back(n_codes);
    sizes.insert(sizes.end(), hidden.rbegin(), hidden.rend());
  }
  sizes.push_back(outputs);
  return sizes;
}

std::vector<Index> hidden_sizes(Solver solver, double rows, Index inputs, Index outputs,
                                Index n_codes) {
  if (n_codes > 0) return {uses_minibatches(solver) ? std::clamp<Index>(4 * n_codes, 128, 512) : 8};
  if (solver == Solver::lm) {  // At most one weight for every two residuals.
    const double weights = std::min(rows * double(outputs) / 2, 600.0);
    return {Index(std::clamp(weights / double(inputs + outputs + 1), 3.0, 24.0))};
  }
  if (!uses_minibatches(solver)) return {32};
  if (rows < 300) return {64, 64};
  return {inputs >= 200 && rows >= 10000 ? 256 : 128, 128};
}

// Small tables get enough steps, and large ones enough passes. Weights make no pass longer, so
// these are plain rows.
void plan_minibatches(const MlpStructure& structure, double rows, bool classifies, bool lazy,
                      SolverDefaults& defaults) {
  const std::vector<Index>& sizes = structure.layer_sizes;
  defaults.batch_size = rows < 4000 ? 32 : rows < 12000 ? 64 : rows < 50000 ? 128 : 256;
  const double batches = std::ceil(rows / double(defaults.batch_size));
  const double steps = classifies ? 1200 : 3000;
  const double passes = std::clamp(40 * std::sqrt(2e4 / rows), 5.0, 50.0);
  defaults.max_iter = Index(std::clamp(steps / batches, passes, 1000.0));
  // Words are learnt within a few passes, and so few are in a row that their number is no width.
  if (lazy) defaults.max_iter = Index(std::clamp(400 / batches, 4.0, 1000.0));
  const double widest = double(*std::max_element(sizes.begin() + lazy, sizes.end() - 1));
  defaults.peak_learning_rate =
      (defaults.solver == Solver::sgd ? 0.03 : 0.01) * std::min(1.0, std::pow(128 / widest, 0.75));
  // Adam's steps for a rare word are full-sized, and at the usual rate learn its rows by heart.
  if (lazy && defaults.solver == Solver::adam) defaults.peak_learning_rate /= 4;
}

// Too few rows for trials can still show a smooth surface, to the evidence.
bool suits_evidence(const MlpOptions& options, const MlpStructure& structure, const Dataset& data) {
  const bool minibatch_options = options.batch_size || options.learning_rate ||
                                 options.learning_rate_init || options.dropout ||
                                 options.input_noise || options.layer_learning_rates;
  const double rows = data.samples.count();
  return data.classes.size() == 0 && structure.loss == Loss::squared_error && !options.alpha &&
         !options.warm_start && !options.hidden_layer_sizes && !minibatch_options && rows >= 20 &&
         rows < 50 && double(3 * (data.x.cols + data.y.cols + 1)) <= rows * double(data.y.cols);
}

}  // namespace

double count_weights(const std::vector<Index>& sizes) {
  double count = 0;
  for (Index l = 1; l < length(sizes); ++l) count += double(sizes[l - 1] + 1) * double(sizes[l]);
  return count;
}

MlpPlan plan_mlp(const MlpOptions& options, const Dataset& data, Start start, Index n_codes,
                 const EarlierMlp* earlier) {
  MlpPlan plan;
  MlpStructure& structure = plan.structure;
  SolverDefaults& defaults = plan.defaults;
  const MlpStructure* fitted = earlier ? &earlier->structure : nullptr;
  const Index inputs = data.x.cols, outputs = plan_outputs(options, data, structure);
  const bool classifies = data.classes.size() > 0, streaming = start == Start::partial;
  const bool keeps_solver = start == Start::warm && !options.solver && !options.evidence;
  // A stream's length is unknown, and its first call says nothing of it.
  const double rows = streaming ? 2000 : data.samples.count();
  const bool evidence =
      options.evidence || (!earlier && n_codes == 0 && suits_evidence(options, structure, data));
  // Only a full-batch solver is made of sums over all the rows, wherever they lie.
  defaults.solver = solver_for(options, start,
                               keeps_solver            ? earlier->choices.solver
                               : evidence              ? Solver::lm
                               : data.samples.remote() ? Solver::lbfgs
                                                       : Solver::adam);
  const bool minibatches = uses_minibatches(defaults.solver);

  structure.layer_sizes = fitted && !options.hidden_layer_sizes
                              ? fitted->layer_sizes
                              : layer_sizes(inputs,
                                            options.hidden_layer_sizes.value_or(hidden_sizes(
                                                defaults.solver, rows, inputs, outputs, n_codes)),
                                            n_codes, outputs);
  structure.code_level = n_codes > 0 ? length(structure.layer_sizes) / 2 : 0;
  structure.activation = options.activation.value_or(fitted        ? fitted->activation
                                                     : minibatches ? Activation::relu
                                                                   : Activation::tanh);
  structure.layer_activations = activations_by_layer(options, structure, fitted);
  structure.input_noise = options.input_noise.value_or(0);
  structure.dropout = options.dropout.value_or(0);
  require(minibatches || (structure.input_noise == 0 && structure.dropout == 0 &&
                          !options.layer_learning_rates),
          "input_noise, dropout and layer_learning_rates need solver 'sgd' or 'adam'; got '",
          name_of(defaults.solver, solver_names), "'");

  if (minibatches) {
    plan_minibatches(structure, streaming ? rows : double(data.samples.size()), classifies,
                     n_codes == 0 && structure.layer_sizes.size() > 2 && takes_lazy_steps(data),
                     defaults);
    // A few dozen rows are easily learnt by heart; a truth table should be.
    const double batch = std::min(double(options.batch_size.value_or(defaults.batch_size)), rows);
    if (rows >= 20 && rows < 50 && n_codes == 0 && !options.solver)
      defaults.alpha = 0.1 * batch / rows;
  } else {
    defaults.max_iter = defaults.solver == Solver::lm ? 200 : 1000;
    defaults.evidence = defaults.solver == Solver::lm && !classifies && rows >= 20 &&
                        count_weights(structure.layer_sizes) <= 2000;
    if (defaults.evidence || options.evidence) defaults.alpha = 1e-2;
  }
  if (keeps_solver) defaults.alpha = earlier->choices.alpha;
  return plan;
}

}  // namespace ncfast
