#include "models/narx/narx_candidates.hpp"

#include <algorithm>
#include <tuple>

#include "base/blocks.hpp"
#include "models/narx/narx_correlation.hpp"
#include "models/narx/narx_smoother.hpp"

namespace ncfast {
namespace {

// Correlations are as clear as they need be on this many steps, and look this far back.
constexpr Index correlated_steps = 8000, longest_correlation = 1000;
// A season of more steps costs the smoother too much, unless the user asks for it.
constexpr Index longest_calendar_season = 1500, steps_to_doubt_calendar = 150;
// A dead time's estimate may be late by so many steps.
constexpr Index dead_time_doubt = 2;

Range last_of(Range part, Index most) {
  return {part.end() - std::min(part.count, most), std::min(part.count, most)};
}

template <class T>
std::vector<double> channel_of(const Array<T>& tape, Range part, Index channel) {
  std::vector<double> values(part.count);
  for (Index t = 0; t < part.count; ++t) values[t] = tape(part.first + t, channel);
  return values;
}

// The series' lags for an order: alone, with those about each season, and with whole seasons.
std::vector<std::pair<std::vector<Index>, bool>> series_lags(Index order,
                                                             const std::vector<Index>& seasons,
                                                             bool named) {
  std::vector<std::pair<std::vector<Index>, bool>> lists;
  if (!named || seasons.empty()) lists.push_back({list_lags(order), false});
  if (seasons.empty()) return lists;
  if (order < seasons.back() || named)
    lists.push_back({with_seasons(list_lags(order), seasons), true});
  if (order <= 3)
    lists.push_back({with_seasons(list_lags(order * seasons.front() + 1), seasons), true});
  return lists;
}

}  // namespace

template <class T>
std::vector<Index> choose_seasons(const NarxOptions& options, const std::vector<Index>& calendar,
                                  const Array<T>& tape, Range part, Index longest) {
  if (options.seasons) return list_lags(*options.seasons);
  if (options.lags) return {};
  std::vector<Index> seasons;
  for (const Index season : list_lags(calendar))
    if (season > 1 && season <= std::min(longest, longest_calendar_season))
      seasons.push_back(season);
  if (!seasons.empty() && part.count < steps_to_doubt_calendar) return seasons;
  const std::vector<Index> known = seasons;
  for (const Index found : find_seasons(channel_of(tape, last_of(part, correlated_steps), 0),
                                        std::min(longest, longest_correlation))) {
    const auto explains = [&](Index season) {
      return season % found == 0 || found % season == 0 || std::abs(found - season) <= season / 20;
    };
    if (std::none_of(known.begin(), known.end(), explains)) seasons.push_back(found);
  }
  return list_lags(seasons);
}

template <class T>
std::vector<Index> find_dead_times(const NarxState<T>& state, const Array<T>& tape, Range part,
                                   Index longest) {
  const NarxStructure& shape = state.structure;
  if (part.count <= shape.reach()) return {};
  const Range steps =
      last_of({part.first + shape.reach(), part.count - shape.reach()}, correlated_steps);
  std::vector<double> errors;
  walk_blocks(steps, 96, [&](Range block, Workspace& scratch) {
    const View<T> predicted = state.predict(tape.view(), {block.first, block.count}, scratch);
    for (Index i = 0; i < block.count; ++i)
      errors.push_back(tape(block.first + i, 0) - predicted(i, 0));
  });
  std::vector<Index> delays;
  for (Index c = shape.n_series; c < tape.cols(); ++c) {
    const Index delay =
        find_dead_time(errors, channel_of(tape, steps, c), std::min(longest, longest_correlation));
    if (delay > dead_time_doubt) delays.push_back(delay);
  }
  return delays;
}

std::vector<NarxStructure> list_structures(const NarxOptions& options, const NarxStructure& named,
                                           const SearchPlan& plan, const std::vector<Index>& orders,
                                           const std::vector<Index>& dead_times) {
  std::vector<NarxStructure> all;
  const auto add = [&](const NarxStructure& shape) {
    const auto delays_of = [](const NarxStructure& s) {
      return std::tie(s.lags, s.exog_lags, s.differences, s.series_scaling);
    };
    const auto same = [&](const NarxStructure& other) {
      return delays_of(other) == delays_of(shape);
    };
    const Index most_reach =
        std::max(plan.most_reach, all.empty() ? shape.reach() : all[0].reach());
    const Index most_inputs =
        std::max(plan.most_inputs, all.empty() ? shape.n_inputs() : all[0].n_inputs());
    if (shape.reach() <= most_reach && shape.n_inputs() <= most_inputs &&
        std::none_of(all.begin(), all.end(), same))
      all.push_back(shape);
  };
  NarxStructure shape = named;
  for (const Index order : orders) {
    std::vector<std::vector<Index>> exog_lists{named.exog_lags};
    if (named.n_exog > 0 && !options.exog_lags) {
      std::vector<Index> near = list_lags(order), far;
      near.insert(near.begin(), 0);
      for (const Index delay : dead_times)
        for (Index lag = delay - dead_time_doubt; lag <= delay + order; ++lag) far.push_back(lag);
      exog_lists = {near};
      near.insert(near.end(), far.begin(), far.end());
      if (!far.empty()) exog_lists.insert(exog_lists.end(), {list_lags(far), list_lags(near)});
    }
    for (const auto& [lags, seasonal] :
         series_lags(order, named.seasons, options.seasons.has_value()))
      for (const std::vector<Index>& exog_lags : exog_lists)
        for (const SeriesScaling scaling : plan.scalings)
          for (const Index differences : plan.differences) {
            shape.lags = options.lags ? named.lags : lags;
            shape.seasons = seasonal ? named.seasons : std::vector<Index>();
            shape.exog_lags = exog_lags;
            shape.series_scaling = scaling;
            shape.differences = differences;
            add(shape);
          }
  }
  return all;
}

template <class T>
std::optional<NarxState<T>> smooth(const NarxOptions& options, NarxStructure shape,
                                   const Array<T>& tape, Range part) {
  std::vector<Smoother> smoothers;
  std::vector<Index> seasons;
  Index lags = 0;
  for (Index k = 0; k < shape.n_series; ++k) {
    std::vector<double> series = channel_of(tape, part, k);
    if (std::count_if(series.begin(), series.end(), [](double it) { return !std::isnan(it); }) <
        least_smoother_steps)
      return {};
    const Smoother& own = smoothers.emplace_back(fit_smoother(std::move(series), shape.seasons));
    seasons.insert(seasons.end(), own.seasons.begin(), own.seasons.end());
    lags = std::max(lags, length(own.weights));
  }
  shape.lags = list_lags(lags);
  shape.differences = 1;
  if (!options.seasons) shape.seasons = list_lags(seasons);
  NarxState<T> state(shape, DelayLines(shape, std::vector<double>(shape.n_series, 1)),
                     options.random_state);
  state.parameters.choices.solver = Solver::lm;
  Index horizons = length(smoothers[0].spread);
  for (const Smoother& own : smoothers) horizons = std::min(horizons, length(own.spread));
  state.spread = Array<double>(horizons, shape.n_series);
  for (Index k = 0; k < shape.n_series; ++k) {
    const Smoother& own = smoothers[k];
    for (Index j = 0; j < length(own.weights); ++j)
      state.parameters[state.linear](j * shape.n_series + k, k) = T(own.weights[j]);
    state.parameters[state.network.last().biases](0, k) = T(own.intercept);
    for (Index h = 0; h < horizons; ++h) state.spread(h, k) = own.spread[h];
  }
  return state;
}

#define NCFAST_NARX_CANDIDATES(T)                                                                  \
  template std::vector<Index> choose_seasons(const NarxOptions&, const std::vector<Index>&,        \
                                             const Array<T>&, Range, Index);                       \
  template std::vector<Index> find_dead_times(const NarxState<T>&, const Array<T>&, Range, Index); \
  template std::optional<NarxState<T>> smooth(const NarxOptions&, NarxStructure, const Array<T>&,  \
                                              Range);
NCFAST_NARX_CANDIDATES(float)
NCFAST_NARX_CANDIDATES(double)

}  // namespace ncfast
