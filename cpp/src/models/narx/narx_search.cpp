#include "models/narx/narx_search.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/parallel.hpp"
#include "models/narx/narx_candidates.hpp"
#include "models/narx/narx_committee.hpp"
#include "models/narx/narx_free_run.hpp"
#include "models/narx/narx_weights.hpp"

namespace ncfast {
namespace {

// The start of each recording, and the held-out rest.
struct Division {
  std::vector<Range> early, late;
};

Division divide_recordings(const std::vector<Range>& recordings, double share) {
  Division parts;
  for (const Range recording : recordings) {
    const auto held = Index(share * double(recording.count));
    parts.early.push_back({recording.first, recording.count - held});
    if (held > 0) parts.late.push_back({recording.end() - held, held});
  }
  return parts;
}

// Ranks candidates that are fitted to the early steps, by their free runs over the late ones.
template <class T>
class Contest {
 public:
  Contest(const NarxOptions& options, const SearchPlan& plan, const NarxStructure& named,
          const Tape<T>& tape, const Division& parts)
      : options_(options),
        plan_(plan),
        named_(named),
        tape_(tape),
        parts_(parts),
        trials_(options, tape, parts.early),
        reach_(
            std::max(plan.most_reach, list_structures(options, named, plan, {1}, {})[0].reach())),
        runs_(tape, named.n_series, after_reach(tape.recordings, parts.late, reach_), plan.runs,
              plan.run_length),
        random_(Random::from_seed(options.random_state)) {}

  /// The candidates, best first.
  std::vector<Candidate<T>> run() {
    const std::vector<Index> dead_times = suggest_dead_times();
    enter(list_structures(options_, named_, plan_, plan_.linear_orders, dead_times), {0});
    if (ranked_.empty()) return {};
    const bool shares_scale = ranked_[0].state.structure.series_scaling == SeriesScaling::shared;
    if (shares_scale && !plan_.network_orders.empty())
      enter(network_structures(dead_times), plan_.decays);
    for (const SearchRound& round : plan_.rounds) close_the_loop(round);
    if (plan_.pooled_lags > 0) enter(pooled_structures(), {0});
    return std::move(ranked_);
  }

  /// Drops the candidates that lose to a `smoother` of the early steps; all, unless one clearly
  /// wins.
  void keep_better_than(const NarxState<T>& smoother, std::vector<Candidate<T>>& candidates) const {
    const FreeRuns<T> steps(tape_, named_.n_series, parts_.late, plan_.trial_steps, 1);
    const double free_run = runs_.log_error(smoother), one_step = steps.log_error(smoother);
    const auto draws = [&](const Candidate<T>& it) {
      return it.error - handicap(it.state.structure) < free_run;
    };
    const auto wins = [&](const Candidate<T>& it) {
      return it.error < free_run - plan_.smoother_margin ||
             (draws(it) && steps.log_error(it.state) < one_step - plan_.one_step_margin);
    };
    if (std::none_of(candidates.begin(), candidates.end(), wins)) return candidates.clear();
    candidates.erase(std::stable_partition(candidates.begin(), candidates.end(), draws),
                     candidates.end());
  }

  Index reach() const { return reach_; }

 private:
  std::vector<Index> suggest_dead_times() const {
    if (named_.n_exog == 0 || options_.exog_lags) return {};
    const auto probe = trials_.start(list_structures(options_, named_, plan_, {2}, {})[0], 0, 0, 0);
    return probe ? find_dead_times(probe->state, tape_.values, longest_of(parts_.early),
                                   plan_.most_reach)
                 : std::vector<Index>();
  }

  // Networks have few lags, and the long delays and scaling of the best linear model; or all its
  // lags.
  std::vector<NarxStructure> network_structures(std::vector<Index> dead_times) const {
    const NarxStructure& best = ranked_[0].state.structure;
    SearchPlan plan = plan_;
    plan.scalings = {best.series_scaling};
    NarxStructure named = named_;
    named.seasons = best.seasons;
    if (length(best.exog_lags) > 0 && best.exog_lags.back() < length(best.exog_lags))
      dead_times.clear();
    std::vector<NarxStructure> shapes =
        list_structures(options_, named, plan, plan.network_orders, dead_times);
    for (NarxStructure& shape : shapes) shape.hidden_layer_sizes = {plan.hidden_units};
    shapes.erase(std::remove_if(
                     shapes.begin(), shapes.end(),
                     [&](const NarxStructure& shape) {
                       const bool lacks_season = shape.seasons != best.seasons &&
                                                 best.reach() > plan.network_orders.back();
                       const bool lacks_delay =
                           !dead_times.empty() && shape.exog_lags.front() != best.exog_lags.front();
                       return shape.reach() > reach_ ||
                              (&shape != &shapes[0] && (lacks_season || lacks_delay ||
                                                        count_weights(shape) > most_trial_weights));
                     }),
                 shapes.end());
    for (Index i = 0, count = length(shapes); i < count && plan.halves_hidden; ++i)
      shapes.emplace_back(NarxStructure(shapes[i])).hidden_layer_sizes[0] = plan.hidden_units / 2;
    return shapes;
  }

  // Networks that learn from many series at once. They differ only in their starts.
  std::vector<NarxStructure> pooled_structures() const {
    NarxStructure shape = named_;
    shape.series_scaling = SeriesScaling::each;
    shape.lags = list_lags(std::max<Index>(plan_.pooled_lags - shape.differences, 1));
    shape.hidden_layer_sizes = {pooled_units};
    return std::vector<NarxStructure>(shape.reach() <= reach_ ? pooled_networks : 0, shape);
  }

  void enter(const std::vector<NarxStructure>& shapes, const std::vector<double>& decays) {
    std::vector<std::optional<Candidate<T>>> entrants(shapes.size() * decays.size());
    const std::uint64_t seed = random_.bits() >> 2;
    for_each_trial(length(entrants), [&](Index i) {
      auto& entrant = entrants[i] = trials_.start(shapes[i / length(decays)], seed + i,
                                                  decays[i % length(decays)], plan_.trial_steps);
      if (entrant && is_pooled_network(entrant->state.structure))
        entrant->horizon = std::min(plan_.run_length, pooled_horizon);
      if (entrant && entrant->state.has_hidden() && has_time())
        trials_.train(*entrant, plan_.trial_steps, plan_.trial_iterations);
      if (entrant) score(*entrant);
    });
    for (auto& entrant : entrants)
      if (entrant) ranked_.push_back(std::move(*entrant));
    rank_candidates(ranked_);
  }

  void close_the_loop(const SearchRound& round) {
    for_each_trial(std::min(round.candidates, length(ranked_)), [&](Index i) {
      if (!has_time()) return;
      Candidate<T> further = ranked_[i];
      further.horizon = round.horizon;
      trials_.train(further, plan_.trial_steps, round.max_iter);
      score(further);
      if (further.error < ranked_[i].error) ranked_[i] = std::move(further);
    });
    rank_candidates(ranked_);
  }

  void for_each_trial(Index count, FunctionRef<void(Index)> trial) const {
    parallel_for(count, 1e4 * double(count * tape_.values.size()), trial);
  }

  double handicap(const NarxStructure& shape) const {
    return plan_.margin * std::log(double(count_weights(shape))) +
           (shape.seasons.empty() ? 0 : plan_.season_margin);
  }

  void score(Candidate<T>& candidate) const {
    candidate.error = runs_.log_error(candidate.state) + handicap(candidate.state.structure);
  }

  // Trials may take half of `max_time`.
  bool has_time() const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started_;
    return !options_.max_time || spent.count() < *options_.max_time / 2;
  }

  const NarxOptions& options_;
  const SearchPlan& plan_;
  const NarxStructure& named_;
  const Tape<T>& tape_;
  const Division& parts_;
  const Trials<T> trials_;
  const Index reach_;  ///< Held-out runs have this many steps before them.
  const FreeRuns<T> runs_;
  Random random_;
  std::vector<Candidate<T>> ranked_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

// A smoother is solved in one pass.
template <class T>
Report report_of(const NarxState<T>& smoother, const Tape<T>& tape) {
  const std::vector<Range> stretches = predictable(smoother.structure, tape, tape.recordings);
  const NarxObjective<T> objective(smoother, tape.values, stretches, steps_of(stretches), {});
  const double loss = stretches.empty() ? std::pow(smoother.spread(0, 0), 2) / 2
                                        : objective.mean_loss(smoother.parameters.data());
  return {1, loss, Curve({loss}), {}, true, "minimum"};
}

}  // namespace

template <class T>
Found<T> search_narx(const NarxOptions& options, NarxStructure named,
                     const std::vector<Recording>& recordings, const std::vector<Index>& calendar,
                     const Tape<T>& tape, const Scaling& channels, bool validates, Report& report) {
  const Lengths lengths = summarise_lengths(tape.recordings);
  const Division parts = divide_recordings(tape.recordings, SearchPlan().held_out_share);
  const auto seasons_in = [&](const std::vector<Range>& steps) {
    return choose_seasons(options, calendar, tape.values, longest_of(steps), lengths.median / 2);
  };
  named.activation = options.activation;
  named.seasons = seasons_in(parts.early);
  const SearchPlan plan = plan_search(options, named, lengths,
                                      named.seasons.empty() ? 0 : named.seasons.back(), validates);
  const auto smoothed_or = [&](const NarxStructure& otherwise) -> Found<T> {
    NarxStructure shape = named;
    shape.seasons = seasons_in(tape.recordings);
    const auto smoother =
        plan.smooths ? smooth(options, shape, tape.values, tape.recordings[0]) : std::nullopt;
    if (!smoother) return {otherwise};
    report = report_of(*smoother, tape);
    return {smoother->structure, smoother};
  };
  const NarxStructure simplest = list_structures(options, named, plan, {1}, {})[0];
  if (!plan.holds_out) return smoothed_or(simplest);

  std::vector<Index> early_steps;
  for (const Range part : parts.early) early_steps.push_back(part.count);
  const Scaling early_channels =
      options.standardize ? channel_scaling(recordings, early_steps, false) : channels;
  const Tape<T> trial_tape = make_tape<T>(recordings, early_channels);
  Contest<T> contest(options, plan, named, trial_tape, parts);
  std::vector<Candidate<T>> ranked = contest.run();
  if (ranked.empty()) return smoothed_or(simplest);
  const NarxStructure best = ranked[0].state.structure;
  if (!plan.trains) return {best};

  if (const auto smoother =
          plan.smooths ? smooth(options, named, trial_tape.values, parts.early[0]) : std::nullopt) {
    contest.keep_better_than(*smoother, ranked);
    if (ranked.empty()) return smoothed_or(best);
  }
  // Errors and weights pass to the scaling of all the steps.
  const double shift = named.n_exog == 0 && lengths.count > 1
                           ? 0
                           : std::log(early_channels.scale()[0] / channels.scale()[0]);
  for (Candidate<T>& finalist : ranked) {
    finalist.error += shift;
    set_raw_weights(finalist.state, channels, raw_weights(finalist.state, early_channels));
  }
  auto committee =
      form_committee(options, plan, std::move(ranked), tape, channels, contest.reach(), report);
  return committee ? Found<T>{committee->structure, committee} : smoothed_or(best);
}

template Found<float> search_narx(const NarxOptions&, NarxStructure, const std::vector<Recording>&,
                                  const std::vector<Index>&, const Tape<float>&, const Scaling&,
                                  bool, Report&);
template Found<double> search_narx(const NarxOptions&, NarxStructure, const std::vector<Recording>&,
                                   const std::vector<Index>&, const Tape<double>&, const Scaling&,
                                   bool, Report&);

}  // namespace ncfast
