#include "models/sequence/plan.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "models/sequence/state.hpp"

namespace ncfast {
namespace {

// A small set still gets several steps a pass. A batch fills a product's tiles from about 4 spans.
constexpr double batches_per_pass = 16, least_batch = 4, most_batch = 32;

// Gates keep the gradient tame, so such cells bear a higher peak than plain units do.
constexpr double constant_rate = 3e-3, plain_peak_rate = 3e-3, gated_peak_rate = 1e-2;

// A small set needs a few thousand steps of the weights, however many passes those take.
constexpr double wanted_steps = 2000, most_passes = 1000;
// A larger one needs enough passes, and fewer of those as they come to hold plenty of steps.
constexpr double enough_passes = 30, plentiful_steps = 6e4, fewest_passes = 5;
constexpr double full_batch_iterations = 300;

// A fit stays within this many operations, unless that would leave the network hardly trained.
constexpr double work_budget = 1e12, assured_passes = 10, assured_iterations = 100;

// A least-squares read-out has thousands of inputs, and the usual steps would undo it.
constexpr double fine_tuning_rate = 0.01;

// Stacked layers. Up to `short_length` steps, the last state or the plain mean keeps all that
// counts.
constexpr Index stacked_units = 64, stacked_delay = 4, fewest_stacked = 2, most_stacked = 5;
constexpr double short_length = 32;
// The answer for a step seldom depends on more than this many before it.
constexpr double longest_step_memory = 128;

// Fixed layers. Accuracy on recordings stops rising at about these sizes.
constexpr Index line_count = 16, line_units = 384, line_delay = 11;
constexpr Index reservoir_count = 48, reservoir_units = 32;
// With a target for each step, there are far more rows, and each unit is read without pooling.
constexpr Index step_line_count = 8, step_line_units = 128, step_reservoir_units = 256;
// Least squares costs the cube of the rows or of the features, so one of the two stays below this.
constexpr double most_equations = 2048;
// Many features get fewer units, so that a fit and its model stay within these.
constexpr double ridge_work_budget = 5e11, most_fixed_weights = 2e6;
constexpr Index fewest_line_units = 16;

// Below this many sequences a trial shows nothing. Long ones need far more before back-propagation
// labels them better, and above the last number it has the data to win.
constexpr Index least_trial_sequences = 50, least_long_labelled = 500, most_ridge_sequences = 50000;
// A ridge fit that leaves no more than this share of the variance has nothing to lose to.
constexpr double solved_labels = 0.02, solved_targets = 1e-3;

bool names_shape(const NamedLayers& named) {
  return named.cell || named.count || !named.sizes.empty() || !named.delays.empty() ||
         !named.dilations.empty() || named.truncation;
}

auto descent_options(const SequenceOptions& o) {
  return std::tie(o.alpha, o.evidence, o.early_stopping, o.max_fun, o.batch_size, o.shuffle,
                  o.learning_rate, o.learning_rate_init, o.power_t, o.momentum,
                  o.nesterovs_momentum, o.beta_1, o.beta_2, o.epsilon, o.clip_norm, o.input_noise,
                  o.max_iter, o.tol, o.n_iter_no_change, o.max_time, o.n_init, o.warm_start);
}

std::vector<Index> by_layer(const std::vector<Index>& named, Index count, Index otherwise) {
  return length(named) > 1 ? named
                           : std::vector<Index>(count, named.empty() ? otherwise : named[0]);
}

// From 1 to `widest`, evenly on a logarithmic scale.
std::vector<Index> rising_dilations(Index count, double widest) {
  std::vector<Index> dilations(count, 1);
  for (Index l = 1; l < count; ++l)
    dilations[l] = Index(std::pow(std::max(widest, 1.0), double(l) / double(count - 1)) + 1e-9);
  return dilations;
}

double step_memory(const SequenceSummary& data) {
  return std::min(data.mean_length() / 4, longest_step_memory);
}

// Named layers are the textbook's: undilated, and read at the last step or by their mean.
void plan_stacked(const NamedLayers& named, const SequenceSummary& data, SequenceStructure& plan) {
  const bool open = !names_shape(named), pools_more = open && data.mean_length() > short_length;
  if (named.recurrent) {
    plan.cell = named.cell.value_or(Cell::lstm);
    plan.hidden_sizes = by_layer(named.sizes, named.count.value_or(1), stacked_units);
    plan.pooling = pools_more ? Pooling::mean | Pooling::last | Pooling::max : Pooling::last;
    return;
  }
  // Each layer's taps are `growth` times as far apart as the last's; over delay + 1 would leave
  // gaps.
  const double memory =
      data.targets == TargetsPer::step ? step_memory(data) : data.mean_length() / 2;
  Index count = named.count.value_or(fewest_stacked), growth = 1;
  const auto reach = [&] {
    double steps = 0;
    for (Index l = 0; l < count; ++l) steps += stacked_delay * std::pow(growth, l);
    return steps;
  };
  while (pools_more && reach() < memory && (growth <= stacked_delay || count < most_stacked)) {
    growth = growth % (stacked_delay + 1) + 1;
    count += growth == 1;
  }
  plan.hidden_sizes = by_layer(named.sizes, count, stacked_units);
  plan.delays = by_layer(named.delays, count, stacked_delay);
  plan.dilations = rising_dilations(count, std::pow(growth, count - 1));
  plan.pooling = pools_more ? Pooling::mean | Pooling::max : Pooling::mean;
  if (open && !data.classifies) plan.pooling = plan.pooling | Pooling::last;
}

// A class shows in how often a pattern occurs; a real target also in its size, and in the end.
void plan_fixed(const NamedLayers& named, Auto<Pooling> pooling, const SequenceSummary& data,
                SequenceStructure& plan) {
  const bool per_step = data.targets == TargetsPer::step;
  plan.side_by_side = true;
  plan.pooling =
      pooling.value_or(!data.classifies  ? Pooling::mean | Pooling::last | Pooling::max
                       : named.recurrent ? Pooling::last | Pooling::max | Pooling::positive
                       : named.activation == Activation::logistic ? Pooling::mean
                                                                  : Pooling::positive);
  const double kinds = per_step ? 1 : double(kinds_of(plan.pooling).size());
  const double most =
      per_step || double(data.count) > most_equations ? most_equations / kinds : HUGE_VAL;
  if (named.recurrent) {
    plan.cell = named.cell.value_or(Cell::gru);
    const auto affordable = Index(std::min<double>(reservoir_count, most / reservoir_units));
    const Index count = named.count.value_or(per_step || !named.sizes.empty() ? 1 : affordable);
    plan.hidden_sizes =
        by_layer(named.sizes, count, count == 1 ? step_reservoir_units : reservoir_units);
    return;
  }
  const Index count = named.count.value_or(per_step ? step_line_count : line_count);
  const double memory =
      std::min<double>(per_step ? step_memory(data) : data.mean_length() - 1, most_delay);
  plan.delays = by_layer(named.delays, count, std::min(Index(data.mean_length()), line_delay));
  const auto delay =
      double(std::max<Index>(1, *std::max_element(plan.delays.begin(), plan.delays.end())));
  plan.dilations = rising_dilations(count, memory / delay);
  const double weights = std::min(ridge_work_budget / (2 * data.steps), most_fixed_weights);
  const double units =
      std::min({per_step ? step_line_units : line_units / kinds, most / double(count),
                weights / (double(count * data.n_features) * (delay + 1))});
  plan.hidden_sizes =
      by_layer(named.sizes, count, std::max(fewest_line_units, Index(units) / 16 * 16));
}

}  // namespace

bool starts_with_ridge(const SequenceOptions& options, const NamedLayers& named, Start start,
                       bool validated, const SequenceSummary& data) {
  if (solver_for(options, start, Solver::adam) == Solver::ridge) {
    require(named.cell != Cell::lstm, "solver='ridge' takes cell='gru' or 'elman'; got 'lstm'");
    require(!named.truncation && !options.evidence && options.input_noise == 0 && !validated &&
                !options.early_stopping.value_or(false),
            "solver='ridge' solves for the read-out in one step, so it takes no truncation, "
            "input_noise, early_stopping, X_val or alpha='evidence'; use 'adam' for those");
    return true;
  }
  return !options.solver && start == Start::fresh && !validated && !names_shape(named) &&
         named.activation == Activation::relu &&
         descent_options(options) == descent_options(SequenceOptions()) &&
         data.targets == TargetsPer::sequence && data.count <= most_ridge_sequences;
}

bool worth_a_trial(const SequenceSummary& data, double unexplained) {
  const bool long_labelled = data.classifies && data.mean_length() > short_length;
  return data.count >= (long_labelled ? least_long_labelled : least_trial_sequences) &&
         unexplained > (data.classifies ? solved_labels : solved_targets);
}

SequenceStructure plan_structure(const NamedLayers& named, Auto<Pooling> pooling,
                                 const SequenceSummary& data, bool ridge) {
  SequenceStructure plan;
  plan.targets = data.targets;
  plan.n_outputs = data.n_outputs;
  if (ridge)
    plan_fixed(named, pooling, data, plan);
  else
    plan_stacked(named, data, plan);
  plan.pooling = pooling.value_or(plan.pooling);
  if (named.recurrent) return plan;
  plan.activation = named.activation;
  if (!named.dilations.empty()) plan.dilations = by_layer(named.dilations, length(plan.delays), 1);
  require_short_lines(plan);
  return plan;
}

bool agrees(const NamedLayers& named, Auto<Pooling> pooling, const SequenceStructure& structure) {
  const Index count = length(structure.hidden_sizes);
  const auto same = [&](const std::vector<Index>& list, const std::vector<Index>& fitted) {
    return list.empty() || by_layer(list, count, 0) == fitted;
  };
  return named.count.value_or(count) == count && same(named.sizes, structure.hidden_sizes) &&
         same(named.delays, structure.delays) && same(named.dilations, structure.dilations) &&
         (!named.cell || named.cell == structure.cell) &&
         (named.recurrent || named.activation == structure.activation) &&
         pooling.value_or(structure.pooling) == structure.pooling;
}

// Pooling supplies the non-linearity for a sequence, so there the units are nearly linear filters
// with the longest memory. For a step they must supply it themselves.
Reservoir plan_reservoir(const SequenceSummary& data) {
  if (data.targets == TargetsPer::step)
    return {0.9, 0.3, 1 / std::clamp(step_memory(data), 2.0, 10.0)};
  return {0.99, 0.1, 1 / std::max(0.12 * data.mean_length(), 2.0)};
}

SolverDefaults plan_sequence_fit(const SequenceOptions& options, const SequenceStructure& structure,
                                 std::optional<Index> truncation, Start start,
                                 const SpanSummary& spans) {
  SolverDefaults defaults;
  defaults.solver = solver_for(options, start, Solver::adam);
  const bool minibatches = uses_minibatches(defaults.solver);
  require(defaults.solver != Solver::lm && !options.evidence,
          "solver='lm' and alpha='evidence' need a Jacobian, which networks over sequences do not "
          "supply; use 'adam' or 'lbfgs' with a number for alpha");
  require(minibatches || !truncation, "solver='", name_of(defaults.solver, solver_names),
          "' needs the exact gradient, so truncation must be None; or use 'sgd' or 'adam'");

  const auto count = double(spans.count);
  const bool gated = structure.cell.value_or(Cell::elman) != Cell::elman;
  const double pace = structure.side_by_side ? fine_tuning_rate : 1;
  defaults.clip_norm = options.clip_norm.value_or(0);
  defaults.batch_size = Index(std::clamp(count / batches_per_pass, least_batch, most_batch));
  defaults.learning_rate = pace * constant_rate;
  defaults.peak_learning_rate = pace * (gated ? gated_peak_rate : plain_peak_rate);

  const double batches =
      std::ceil(count / double(options.batch_size.value_or(defaults.batch_size)));
  const double steps = batches * double(spans.steps_per_batch);
  const double least = std::clamp(plentiful_steps / steps, fewest_passes, enough_passes);
  const double wanted =
      minibatches ? std::clamp(wanted_steps / steps, least, most_passes) : full_batch_iterations;
  const double affordable = std::max(work_budget / (count * spans.work_per_span),
                                     minibatches ? assured_passes : assured_iterations);
  defaults.max_iter = Index(std::min(wanted, affordable));
  return defaults;
}

}  // namespace ncfast
