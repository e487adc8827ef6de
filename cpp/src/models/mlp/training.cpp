// From options and data to a trained MlpState: scalings, objectives, and the call to the solver.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/by_rows.hpp"
#include "data/classes.hpp"
#include "data/remote.hpp"
#include "models/common/inputs.hpp"
#include "models/mlp/defaults.hpp"
#include "models/mlp/objective.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

struct Interval {
  double low, high;
};

// Where the targets of an output unit lie, kept off its flat ends by `offset`.
Interval target_interval(Activation output, double offset, Index units) {
  if (output == Activation::tanh) return {2 * offset - 1, 1 - 2 * offset};
  return {output == Activation::softmax ? offset / double(units - 1) : offset, 1 - offset};
}

std::vector<Interval> column_extents(const Dataset& data);

// The least targets, and then the greatest. An autoencoder's targets are its inputs.
const RemotePass extents_pass("extents", [](const Part& part, const Record&) {
  Dataset data = part.data;
  if (!data.y.given()) data.y = data.x;
  const std::vector<Interval> extents = column_extents(data);
  Buffer<double> ends;
  for (const Interval& extent : extents) ends.push_back(extent.low);
  for (const Interval& extent : extents) ends.push_back(extent.high);
  return ends;
});

std::vector<Interval> column_extents(const Dataset& data) {
  if (data.samples.remote()) {
    const Array<double> ends = extents_pass.stack(data.samples, {}, data.y.cols);
    return column_extents({{}, ends, Samples(ends.rows()), {}, {}});
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<Interval> extents(data.y.cols, {infinity, -infinity});
  for (Index i = 0; i < data.samples.size(); ++i)
    for (Index j = 0; j < data.y.cols; ++j) {
      const double value = data.y.at(data.samples.rows()[i], j);
      extents[j] = {std::min(extents[j].low, value), std::max(extents[j].high, value)};
    }
  return extents;
}

// Maps each of `extents` onto `wanted`.
Scaling stretching(const std::vector<Interval>& extents, Interval wanted) {
  std::vector<double> mean, scale;
  for (const Interval& extent : extents) {
    const double width = extent.high - extent.low;
    scale.push_back((width > 0 ? width : 1e-7) / (wanted.high - wanted.low));
    mean.push_back(extent.low - wanted.low * scale.back());
  }
  return Scaling(std::move(mean), std::move(scale));
}

Scaling target_scaling(const MlpOptions& options, const MlpStructure& structure,
                       const Dataset& data, Start start, const Moments& moments) {
  const Activation output = structure.output_activation;
  const Index units = structure.layer_sizes.back();
  const Interval wanted = target_interval(output, options.target_offset, units);
  if (data.classes.size() > 0) return stretching(std::vector<Interval>(units, {0, 1}), wanted);
  // Under the log loss, targets are probabilities and stay as they are.
  if (!options.standardize || structure.loss == Loss::log_loss) return Scaling(units);
  if (output == Activation::identity) {
    const Scaling own = moments.standardizing_targets();
    if (structure.code_level == 0) return own;
    std::vector<double> scale = data.scaling().scale();  // A rare level must not dominate the loss.
    for (Index j = 0; j < units; ++j)
      if (!moments.varies(j)) scale[j] = own.scale()[j];
    return Scaling(own.mean(), std::move(scale));
  }
  if (output == Activation::exp) {
    std::vector<double> scale = moments.mean;
    for (double& size : scale) size = size > 1e-150 ? size : 1;
    return Scaling(std::vector<double>(units, 0.0), std::move(scale));
  }
  require(start != Start::partial, "partial_fit cannot know the targets' range, which ",
          "output_activation='", name_of(output, output_activation_names),
          "' needs; scale them yourself and use standardize=False");
  return stretching(column_extents(data), wanted);
}

void require_reachable_targets(const MlpStructure& structure, const Dataset& data) {
  const bool probabilities = structure.loss == Loss::log_loss && data.classes.size() == 0;
  if (!probabilities && structure.output_activation != Activation::exp) return;
  for (const Interval& extent : column_extents(data))
    require(extent.low >= 0 && (!probabilities || extent.high <= 1), "y must ",
            probabilities ? "lie in [0, 1] for the log loss" : "not be negative for exp outputs",
            "; got values from ", extent.low, " to ", extent.high);
}

// After Nguyen and Widrow: with few inputs, saturating units start steep enough to divide the input
// space among them. From small weights they would all be nearly the same linear unit.
template <class T>
void spread_out(const Network<T>& network, Parameters<T>& parameters) {
  const RowLayer<T>& first = network.layer(0);
  if (first.activation == Activation::identity || first.activation == Activation::relu) return;
  const double inputs = double(first.weights.rows), units = double(first.weights.cols);
  const double range = std::pow(units, 1 / inputs) / (2.5 * std::sqrt(inputs));
  const double growth = std::max(1.0, range / std::sqrt(6 / (inputs + units)));
  for (const View<T> matrix : {parameters[first.weights], parameters[first.biases]})
    for (Index i = 0; i < matrix.rows; ++i)
      for (Index j = 0; j < matrix.cols; ++j) matrix(i, j) *= T(growth);
}

// Sets the target scaling of a new state, or moves that of a stream.
template <class T>
void follow_targets(const MlpOptions& options, const Dataset& data, Start start, bool resuming,
                    MlpState<T>& state) {
  const bool copies = state.structure.code_level > 0,
             regresses = !copies && data.classes.size() == 0;
  bool moves = !resuming || (copies && data.inputs->moved);
  if (regresses) {
    if (resuming && state.seen_targets.empty()) state.seen_targets = RunningMoments(state.targets);
    moves |= state.seen_targets.add(measure(data.y, data.samples, Missing::refuse, "y"), start);
  }
  require_reachable_targets(state.structure, data);
  const Activation output = state.structure.output_activation;
  // Bounded units cannot absorb a new scaling.
  if (!moves || (resuming && output != Activation::identity && output != Activation::exp)) return;
  const Scaling scaling =
      target_scaling(options, state.structure, data, start,
                     (copies ? data.inputs->seen : state.seen_targets).adopted());
  if (resuming)
    state.rescale_targets(scaling);
  else
    state.targets = scaling;
}

// Only a full-batch solver is made of sums over all the rows.
void suit_remote_rows(MlpOptions& options, const Samples& samples) {
  if (!options.solver) options.solver = options.evidence ? Solver::lm : Solver::lbfgs;
  if (uses_minibatches(*options.solver))
    require_local(samples, join("solver='", name_of(*options.solver, solver_names), "'"),
                  "use a full-batch solver such as 'lbfgs', call partial_fit on each chunk");
  if (options.early_stopping.value_or(false))
    require_local(samples, "early_stopping", "turn it off");
}

}  // namespace

template <class T>
MlpState<T> train_mlp(MlpOptions options, Dataset data, Start start, Index n_codes,
                      const MlpState<T>* previous, Report& report) {
  const Scaling& input = data.scaling();
  require(!options.balance_classes || start != Start::partial,
          "partial_fit cannot know the class sizes that class_weight='balanced' needs");
  if (data.samples.remote()) suit_remote_rows(options, data.samples);
  Hints hints;
  if (start == Start::fresh && n_codes == 0) hints = audition<T>(options, data);
  if (start == Start::warm && !options.solver && !options.evidence) {
    const SolverChoices& earlier = previous->parameters.choices;
    hints = {earlier.solver, {}, earlier.alpha};
  }
  const MlpPlan plan =
      plan_mlp(options, data, start, n_codes, previous ? &previous->structure : nullptr, hints);
  // With the solver left open, a generous max_iter is only a limit, and the automatic fit is within
  // it.
  if (!options.solver && !options.tol && !options.warm_start &&
      uses_minibatches(plan.recipe.solver) && options.max_iter >= plan.recipe.max_iter &&
      !data.validation && !options.early_stopping.value_or(false) && !options.learning_rate)
    options.max_iter.reset();
  require(!previous || (plan.structure.layer_sizes == previous->structure.layer_sizes &&
                        plan.structure.output_activation == previous->structure.output_activation),
          "a fit that goes on from an earlier one needs the same layer sizes and output units");
  require(n_codes == 0 || plan.structure.layer_sizes[plan.structure.code_level] == n_codes,
          "a fit that goes on from an earlier one needs the same n_components");
  MlpState<T> state = previous ? *previous : MlpState<T>();
  state.structure = plan.structure;
  Layout<T> layout = state.build(options.layer_learning_rates.value_or(std::vector<double>()));
  if (previous)
    state.parameters.layout = std::move(layout);
  else
    state.parameters = Parameters<T>(std::move(layout), options.random_state);
  follow_targets(options, data, start, previous != nullptr, state);

  if (options.shuffle && uses_minibatches(plan.recipe.solver)) data = ready_to_shuffle(data);
  if (options.balance_classes) data.samples = balanced<T>(data);
  const Split split = hold_out(options, start, data, state.parameters.split_seed);
  Dataset held_out = validation_rows(data, split);
  if (data.validation && options.balance_classes) held_out.samples = balanced<T>(held_out);
  data.samples = split.training;
  const MlpObjective<T> training(state, input, data, options.huber_delta);
  const MlpObjective<T> validation(state, input, held_out, options.huber_delta,
                                   data.validation != nullptr);

  Task<T> task{training, held_out.samples.size() > 0 ? &validation : nullptr, {}};
  task.validation_score = [&](const T* values) { return validation.score(values); };
  if (!previous)
    task.initialise = [&](Parameters<T>& p) {
      state.network.initialise(p.data(), p.random, options.init_range);
      if (!options.init_range && !uses_minibatches(plan.recipe.solver))
        spread_out(state.network, p);
    };
  minimise(task, options, plan.recipe, start, state.parameters, report);
  return state;
}

template MlpState<float> train_mlp(MlpOptions, Dataset, Start, Index, const MlpState<float>*,
                                   Report&);
template MlpState<double> train_mlp(MlpOptions, Dataset, Start, Index, const MlpState<double>*,
                                    Report&);

}  // namespace ncfast
