// From options and data to a trained LvqState: start, learning and calibration.
#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/inputs.hpp"
#include "models/lvq/lvq_rules.hpp"
#include "models/lvq/lvq_start.hpp"
#include "search/start.hpp"
#include "search/voronoi.hpp"

namespace ncfast {
namespace {

// The samples that are not wholly missing. There can be others only if every column has a missing
// value.
Samples known_samples(const Dataset& data, const Moments& moments) {
  const double fullest = *std::max_element(moments.weight.begin(), moments.weight.end());
  if (!data.samples.weighted() && fullest == data.samples.total_weight()) return data.samples;
  return observed(data.x, data.samples);
}

template <class T>
void set_frame(const Scaling& input, const Moments& moments, LvqState<T>& state) {
  const double variance = mean_variance(moments, input);
  state.unit = 1;
  for (Index j = 0; j < input.size(); ++j)
    if (moments.varies(j)) state.unit = std::sqrt(variance);
  state.set_frame(input);
}

// The prototypes stay where they are, but go to the mean of a column that had been wholly missing.
template <class T>
void move_frame(const Inputs& inputs, LvqState<T>& state) {
  const View<T> prototypes = state.parameters[state.prototypes];
  const Array<double> raw = to_raw(Array<double>(prototypes), state.frame);
  set_frame(inputs.scaling, inputs.seen.adopted(), state);
  copy(to_scaled(raw, state.frame).view(), prototypes);
  for (Index j = 0; j < prototypes.cols; ++j)
    if (inputs.seen.all().weight[j] == inputs.moments.weight[j]) map(prototypes).col(j).setZero();
}

// The identity or, at a lower rank, each feature added to one column with a random sign.
template <class T>
void start_omega(View<T> omega, Random& random) {
  clear(omega);
  for (Index j = 0; j < omega.rows && omega.cols > 0; ++j)
    omega(j, j % omega.cols) = j < omega.cols || random.below(2) ? 1 : -1;
}

// Lays the parameters out anew for these prototypes and the options' rule. A learnt matrix is kept.
template <class T>
void arrange(const LvqOptions& options, const Placement& placed, LvqState<T>& state) {
  Parameters<T>& p = state.parameters;
  const Array<T> learnt(p[state.omega]);
  const Index features = state.frame.size();
  const Index rank = matrix_rank(options, features, learnt.cols());
  if (state.rule == options.rule && state.counts == placed.counts) return;
  state.rule = options.rule;
  state.counts = placed.counts;
  Parameters<T> blank(state.build(features, rank), 0);
  p.layout = std::move(blank.layout);
  p.values = std::move(blank.values);
  p.reset_moments();
  copy(placed.values.view(), p[state.prototypes]);
  if (learnt.empty())
    start_omega(p[state.omega], p.random);
  else
    copy(learnt.view(), p[state.omega]);
}

// A rate that leaves far more errors than there were at the start is tried again at a tenth.
template <class T>
void learn(const LvqTask<T>& task, const Dataset& sample, LvqState<T>& state, Report& report) {
  const auto train = is_online(state.rule) ? train_online<T> : train_by_gradient<T>;
  if (task.start == Start::partial || !uses_minibatches(task.options.solver.value_or(Solver::sgd)))
    return train(task, state, report);
  const double tolerable =
      state.error_rate(state.parameters.data(), sample) + task.plan.tolerable_rise;
  Parameters<T>& p = state.parameters;
  retry_at_lower_rates(p, report, [&]() -> std::optional<double> {
    train(task, state, report);
    const bool blameless =
        report.halted() || p.rate_factor * p.choices.learning_rate_init < task.plan.harmless_rate;
    const double errors = state.error_rate(p.data(), sample);
    return blameless || errors <= tolerable ? std::optional(errors) : std::nullopt;
  });
}

}  // namespace

template <class T>
LvqState<T> train_lvq(const LvqOptions& options, Dataset data, Start start,
                      const LvqState<T>* previous, Scaling& input, Report& report) {
  const bool streaming = start == Start::partial;
  require(!streaming || !options.early_stopping.value_or(false),
          "partial_fit does not support early_stopping");
  const Moments& moments = data.inputs->moments;
  LvqState<T> state = previous ? *previous : LvqState<T>();
  if (data.inputs->moved) move_frame(*data.inputs, state);
  data.samples = known_samples(data, moments);
  if (streaming && previous && data.samples.size() == 0) {
    state.prepare();
    state.find_axes();
    return state;
  }
  require_known_rows(data.samples.total_weight());

  if (!previous) state.parameters = Parameters<T>({}, options.random_state);
  Random& random = state.parameters.random;
  if (data.validation)
    measure(data.validation->x, data.validation->samples, Missing::allow, "X_val");
  const RowUse use{options.shuffle, options.early_stopping, options.validation_fraction};
  const FitRows rows = divide_rows<T>(data, use, start, state.parameters.split_seed);

  const Index classes = data.classes.size();
  Placement placed{std::vector<Index>(classes), {}};
  if (!previous && options.initial_map) {
    const StartingMap map = starting_map(*options.initial_map, rows.training, random);
    input = map.scaling;
    set_frame(input, moments, state);
    placed = labelled_units<T>(map, rows.training, state.frame);
  } else if (!previous) {
    set_frame(data.scaling(), moments, state);
  }
  if (previous)
    placed = {state.counts, Array<double>(state.parameters[state.prototypes])};
  else if (!options.initial_prototypes.empty())
    placed = given_prototypes(options, data, state.frame);

  if (!streaming || !previous) state.class_sizes.assign(classes, 0.0);
  const std::vector<double> weights = class_weights(data);
  for (Index c = 0; c < classes; ++c)
    state.class_sizes[c] += weights[c] * data.samples.count() / data.samples.total_weight();
  // A start that was given, or left by an earlier fit, is only completed for classes that it lacks,
  // or up to a count that the user names.
  const bool drawn = !options.initial_map && options.initial_prototypes.empty() &&
                     (streaming || !previous || options.prototypes_per_class);
  const std::vector<Index> wanted = drawn ? wanted_counts(options, state.class_sizes, data.x.cols)
                                          : std::vector<Index>(classes, 1);
  for (Index c = 0; c < classes && drawn && options.prototypes_per_class; ++c)
    require(placed.counts[c] <= wanted[c], "prototypes_per_class cannot fall from ",
            placed.counts[c], " to ", wanted[c], " in a fit that goes on from an earlier one");
  const auto complete = [&](Random& source) {
    return top_up<T>(placed, wanted, options.init, rows.training, state.frame, source);
  };
  arrange(options, complete(random), state);
  LvqTask<T> task{
      options,
      start,
      rows,
      plan_lvq(options, start, rows.training.samples.size(), data.x.cols, state.prototypes.rows),
      {}};
  if (!previous)
    task.initialise = [&, runs = 0](Parameters<T>& p) mutable {
      if (runs++ > 0 && options.n_init > 1)
        copy(complete(p.random).values.view(), p[state.prototypes]);
    };

  Random fixed;
  Dataset sample = rows.training;
  sample.samples = sample.samples.subset(draw_rows(sample.samples, task.plan.probe_rows, fixed));
  learn(task, sample, state, report);
  state.prepare();
  state.find_axes();
  state.calibrate(sample, streaming);
  return state;
}

template LvqState<float> train_lvq(const LvqOptions&, Dataset, Start, const LvqState<float>*,
                                   Scaling&, Report&);
template LvqState<double> train_lvq(const LvqOptions&, Dataset, Start, const LvqState<double>*,
                                    Scaling&, Report&);

}  // namespace ncfast
