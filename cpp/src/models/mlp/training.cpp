// From options and data to a trained MlpState: scalings, objectives, and the call to the solver.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/classes.hpp"
#include "data/folding.hpp"
#include "data/inputs.hpp"
#include "data/remote.hpp"
#include "data/wild_targets.hpp"
#include "models/mlp/objective.hpp"
#include "models/mlp/plan.hpp"
#include "train/names.hpp"
#include "train/precision.hpp"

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
    // A loss that resists wild targets needs a scale that does too.
    const bool robust =
        state.structure.loss == Loss::huber || state.structure.loss == Loss::quantile;
    moves |= state.seen_targets.add(
        robust ? bulk_moments(data) : measure(data.y, data.samples, Missing::refuse, "y"), start);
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

void require_suited_to_remote_rows(const MlpOptions& options, Solver solver,
                                   const Samples& samples) {
  if (uses_minibatches(solver))
    require_local(samples, join("solver='", name_of(solver, solver_names), "'"),
                  "use a full-batch solver such as 'lbfgs', call partial_fit on each chunk");
  if (options.early_stopping.value_or(false))
    require_local(samples, "early_stopping", "turn it off");
}

template <class T>
void apply_temperature(double temperature, MlpState<T>& state) {
  const View<T> layer = with_biases(state.parameters[state.network.last().weights]);
  for (Index i = 0; i < layer.rows; ++i)
    for (Index j = 0; j < layer.cols; ++j) layer(i, j) /= T(temperature);
}

template <class T>
void run_solver(const MlpOptions& options, const SolverDefaults& defaults, const FitRows& rows,
                Start start, bool fresh, MlpState<T>& state, Report& report) {
  const Scaling& input = rows.training.scaling();
  const MlpObjective<T> training(state, input, rows.training, options);
  const MlpObjective<T> validation(state, input, rows.validation, options,
                                   rows.training.validation != nullptr);
  Task<T> task{training, rows.validates() ? &validation : nullptr, {}};
  task.validation_score = [&](const T* values) { return validation.score(values); };
  if (fresh)
    task.initialise = [&](Parameters<T>& p) {
      state.network.initialise(p.data(), p.random, options.init_range);
      if (!options.init_range && !uses_minibatches(defaults.solver)) spread_out(state.network, p);
    };
  minimise(task, options, defaults, start, state.parameters, report);
}

}  // namespace

template <class T>
MlpState<T> train_mlp(MlpOptions options, Dataset data, Start start, Index n_codes,
                      const MlpState<T>* previous, Report& report) {
  // Training runs in the weights' own unit, so that their size leaves no trace in the rounding.
  const double unit = start == Start::partial ? 1 : weight_unit(data.samples);
  if (unit != 1) data.samples = data.samples.in_units_of(unit);
  if (options.alpha) *options.alpha /= unit;
  MlpState<T> state = previous ? *previous : MlpState<T>();
  state.parameters.choices.alpha /= unit;
  const EarlierMlp earlier{state.structure, state.parameters.choices};
  const MlpPlan plan = plan_mlp(options, data, start, n_codes, previous ? &earlier : nullptr);
  require_suited_to_remote_rows(options, plan.defaults.solver, data.samples);
  const bool tempers = data.classes.size() > 0 && plan.structure.loss == Loss::log_loss;
  require(tempers || options.temperature.value_or(1) == 1,
          "temperature is for a classifier under the log loss");
  require(!previous || (plan.structure.layer_sizes == previous->structure.layer_sizes &&
                        plan.structure.output_activation == previous->structure.output_activation),
          "a fit that goes on from an earlier one needs the same layer sizes and output units");
  require(n_codes == 0 || plan.structure.layer_sizes[plan.structure.code_level] == n_codes,
          "a fit that goes on from an earlier one needs the same n_components");
  state.structure = plan.structure;
  const auto layer_rates = options.layer_learning_rates.value_or(std::vector<double>());
  Layout<T> layout = state.build(layer_rates);
  if (previous)
    state.parameters.layout = std::move(layout);
  else
    state.parameters = Parameters<T>(std::move(layout), options.random_state);
  follow_targets(options, data, start, previous != nullptr, state);

  const RowUse use{options.shuffle && uses_minibatches(plan.defaults.solver),
                   options.early_stopping, options.validation_fraction, options.balance_classes};
  const FitRows rows = divide_rows<T>(data, use, start, state.parameters.split_seed);
  const auto train = [&](auto& trained) {
    run_solver(options, plan.defaults, rows, start, !previous, trained, report);
  };
  if (std::is_same_v<T, double> &&
      trains_in_float(options, plan.defaults.solver, rows, state.targets)) {
    MlpState<float> twin;
    twin.structure = state.structure;
    twin.targets = state.targets;
    twin.parameters.layout = twin.build(layer_rates);
    twin.parameters.adopt(state.parameters);
    train(twin);
    state.parameters.adopt(twin.parameters);
  } else {
    train(state);
  }
  state.parameters.choices.alpha *= unit;
  if (options.temperature && start == Start::fresh) apply_temperature(*options.temperature, state);
  return state;
}

template MlpState<float> train_mlp(MlpOptions, Dataset, Start, Index, const MlpState<float>*,
                                   Report&);
template MlpState<double> train_mlp(MlpOptions, Dataset, Start, Index, const MlpState<double>*,
                                    Report&);

}  // namespace ncfast
