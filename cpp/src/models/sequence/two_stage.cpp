#include "models/sequence/two_stage.hpp"

#include <numeric>

#include "base/blocks.hpp"
#include "data/classes.hpp"
#include "models/sequence/least_squares.hpp"
#include "models/sequence/unfolding.hpp"
#include "train/leave_one_out.hpp"

namespace ncfast {
namespace {

// Most filters sum to zero, and so see shape alone. One in so many also sees the level.
constexpr Index level_filter_period = 8;
// A filter reads from one to this many features, and more often few.
constexpr double most_filtered_features = 9;
// A threshold lies this share of its terms off a value in the data, so that rounding breaks no tie.
constexpr double threshold_margin = 1e-3;
// A leak of 1 would need an infinite bias.
constexpr double greatest_leak = 0.95;
// With this bias a gate is open, to the precision of a float.
constexpr double open_gate = 20;
// Rows of features that are held at once.
constexpr Index feature_block = 384;

// Each unit's threshold is its net input at a random step, so it is active at some steps only.
template <class T>
void draw_filters(View<T> layer, Index dilation, const Table& steps, const std::vector<Span>& spans,
                  const Scaling& input, Random& random) {
  const Index n_features = input.size(), taps = (layer.rows - 1) / n_features;
  std::vector<Index> features(n_features);
  std::iota(features.begin(), features.end(), 0);
  std::vector<double> filter(taps);
  for (Index unit = 0; unit < layer.cols; ++unit) {
    check_interrupt();
    const Span& span = spans[random.below(length(spans))];
    const Index now = random.below(span.steps);
    const auto count =
        Index(std::pow(std::min(double(n_features), most_filtered_features) + 1, random.uniform()));
    double net = 0, size = 0;
    for (Index k = 0; k < count; ++k) {
      std::swap(features[k], features[k + random.below(n_features - k)]);
      for (double& weight : filter) weight = random.normal();
      const bool sees_level = taps == 1 || unit % level_filter_period == 0;
      const double mean =
          sees_level ? 0 : std::accumulate(filter.begin(), filter.end(), 0.0) / double(taps);
      for (Index tap = 0; tap < taps; ++tap) {
        const Index j = features[k], t = now - (taps - 1 - tap) * dilation;
        const double weight = (filter[tap] - mean) / std::sqrt(double(count * taps));
        const double term = t < 0 ? 0 : weight * input.apply(steps.at(span.first + t, j), j);
        layer(tap * n_features + j, unit) = T(weight);
        net += term;
        size += std::abs(term);
      }
    }
    layer(layer.rows - 1, unit) = T((random.below(2) ? 1 : -1) * threshold_margin * size - net);
  }
}

// A GRU whose gates have only biases is a leaky unit, h += leak (tanh(W x + U h + b) - h). Over the
// layer, the leaks fall geometrically from the share `from` of their range to the share `to`.
template <class T>
void draw_reservoir(const Layer<T>& layer, const Reservoir& plan, double from, double to,
                    Parameters<T>& parameters) {
  const Index units = layer.units, bias = layer.inputs;
  layer.initialise(parameters.data(), parameters.random, {});
  const View<T> all = parameters[layer.weights].slice({0, bias + 2 + units});
  const View<T> gates = all.columns({0, all.cols - units}),
                drive = all.columns({gates.cols, units});
  for (Index i = 0; i < all.rows; ++i) std::fill_n(gates.row(i), gates.cols, T(0));
  for (Index j = 0; j < units; ++j) {
    for (Index i = 0; i <= bias; ++i)
      drive(i, j) =
          T(plan.input_gain * parameters.random.normal() / std::sqrt(i < bias ? double(bias) : 1));
    for (Index i = bias + 2; i < all.rows; ++i) drive(i, j) *= T(plan.spectral_radius);
    if (gates.cols == 0) continue;
    const double leak =
        greatest_leak * std::pow(plan.least_leak, from + (to - from) * double(j) / double(units));
    gates(bias, j) = T(open_gate);
    gates(bias, units + j) = T(std::log((1 - leak) / leak));
  }
}

// Features of one kind of pooling form a group.
template <class T>
std::vector<Index> feature_groups(const Stack<T>& stack) {
  const Index kinds = stack.per_step() ? 1 : length(kinds_of(stack.structure().pooling));
  std::vector<Index> groups;
  for (Index l = stack.hidden_layers() - stack.chains(); l < stack.hidden_layers(); ++l)
    for (Index kind = 0; kind < kinds; ++kind)
      groups.insert(groups.end(), stack.hidden(l).units, kind);
  return groups;
}

// Sequences are summarised side by side. Steps come one after another, as a long sequence has more
// than a block holds.
template <class T>
void add_rows(const SequenceData& data, const std::vector<Span>& spans, const Scaling& input,
              const SequenceState<T>& state, RidgeRegression& regression) {
  const Stack<T>& stack = state.stack;
  const Index n_features = stack.read_out().inputs;
  PaddedMatrix<double> block(std::min(feature_block, data.y.rows), regression.row_size());
  std::vector<double> weights(block.rows());
  const auto write = [&](Index place, Index target, double weight, const T* features) {
    double* const y = std::copy_n(features, n_features, block.row(place));
    for (Index k = 0; k < stack.read_out().units; ++k)
      y[k] = state.classifies() ? code_at(data.y, target) == k
                                : state.targets.apply(data.y.at(target, k), k);
    weights[place] = weight;
  };
  const auto add = [&](Index rows) {
    regression.add(block.view().slice({0, rows}), weights.data());
  };
  const auto unfolding = [&] { return Unfolding<T>(state, state.parameters.data(), input, data); };

  if (stack.per_step()) {
    Index filled = 0;
    for_groups({spans.data(), length(spans)}, stack.widest_group(), [&](Group group, Range) {
      unfolding().each_features(group, [&](Index target, Index i, const T* features) {
        if (!data.present.empty() && data.present[target] < 1) return;
        if (filled == block.rows()) add(std::exchange(filled, 0));
        write(filled++, target, group[i].weight, features);
      });
    });
    return add(filled);
  }
  for (Index first = 0; first < length(spans); first += block.rows()) {
    const Group some{&spans[first], std::min(block.rows(), length(spans) - first)};
    const double work = double(some.count * some[0].steps) * stack.work_per_step();
    for_groups_in_parallel(some, stack.widest_group(), work, [&](Group group, Range place) {
      unfolding().each_features(group, [&](Index target, Index i, const T* features) {
        write(place.first + i, target, group[i].weight, features);
      });
    });
    add(some.count);
  }
}

}  // namespace

template <class T>
void draw_fixed_layers(const SequenceData& data, const std::vector<Span>& spans,
                       const Scaling& input, const Reservoir& reservoir, SequenceState<T>& state) {
  const SequenceStructure& structure = state.stack.structure();
  const auto count = double(state.stack.hidden_layers());
  for (Index l = 0; l < state.stack.hidden_layers(); ++l) {
    const Layer<T>& layer = state.stack.hidden(l);
    if (structure.cell)
      draw_reservoir(layer, reservoir, double(l) / count, double(l + 1) / count, state.parameters);
    else
      draw_filters(with_biases(state.parameters[layer.weights]), structure.dilations[l],
                   data.x.steps(), spans, input, state.parameters.random);
  }
}

template <class T>
double solve_read_out(const SequenceData& data, std::vector<Span> spans, const Scaling& input,
                      const SequenceOptions& options, SequenceState<T>& state, Report& report) {
  const Stack<T>& stack = state.stack;
  sort_longest_first(spans);
  const Index rows =
      stack.per_step() ? data.target_samples(TargetsPer::step).size() : length(spans);
  RidgeRegression regression(rows, feature_groups(stack), stack.read_out().units);
  add_rows(data, spans, input, state, regression);
  const RidgeRegression::Solution solution = regression.solve(options.alpha);

  const double factor =
      state.classifies()
          ? logit_factor(solution.targets.view(), solution.errors.view(), solution.row_weights)
          : 1;
  const View<T> read_out = with_biases(state.parameters[stack.read_out().weights]);
  for (Index i = 0; i < read_out.rows; ++i)
    for (Index k = 0; k < read_out.cols; ++k) read_out(i, k) = T(factor * solution.weights(i, k));
  state.parameters.reset_moments();
  state.parameters.choices = {Solver::ridge, solution.alpha, rows, 0, 0};

  Loop loop;
  loop.pass = [&](Index) { return Pass{solution.training_error / 2, "solved"}; };
  loop.validation_loss = [&] { return solution.held_out_error / 2; };
  loop.keep = loop.restore = [] {};
  Driver(options, {1}, /*one_pass=*/true).run(loop, report);
  return solution.held_out_error / solution.variance;
}

template void draw_fixed_layers(const SequenceData&, const std::vector<Span>&, const Scaling&,
                                const Reservoir&, SequenceState<float>&);
template void draw_fixed_layers(const SequenceData&, const std::vector<Span>&, const Scaling&,
                                const Reservoir&, SequenceState<double>&);
template double solve_read_out(const SequenceData&, std::vector<Span>, const Scaling&,
                               const SequenceOptions&, SequenceState<float>&, Report&);
template double solve_read_out(const SequenceData&, std::vector<Span>, const Scaling&,
                               const SequenceOptions&, SequenceState<double>&, Report&);

}  // namespace ncfast
