#include "models/narx/narx_committee.hpp"

#include <algorithm>
#include <cmath>

#include "models/narx/narx_free_run.hpp"
#include "models/narx/narx_weights.hpp"

namespace ncfast {
namespace {

// The logarithm of the root of the summed squares, from those of the parts.
double combined(double a, double b) { return std::log(std::hypot(std::exp(a), std::exp(b))); }

// Goes on with the best finalists on all the steps, and keeps the new weights if they run better.
template <class T>
std::vector<Candidate<T>> finish(const NarxOptions& options, const SearchPlan& plan,
                                 std::vector<Candidate<T>> finalists, const Trials<T>& trials,
                                 const FreeRuns<T>& runs) {
  IterativeOptions watching = options;
  if (watching.max_time) *watching.max_time /= 2 * double(plan.finalists);
  std::vector<Candidate<T>> finished;
  if (options.callback)
    watching.callback = [&](Progress progress) {
      progress.restart = length(finished);
      return options.callback(progress);
    };
  for (Candidate<T>& finalist : finalists) {
    const bool first = finished.empty();
    if (!first && (length(finished) == plan.finalists ||
                   finalist.error > finished[0].error + plan.finalist_slack))
      break;
    if (trials.runs_away(finalist.state)) continue;
    Candidate<T> trained = finalist;
    trials.train(trained, plan.final_steps, plan.final_iterations, watching);
    finalist.report = trained.report;
    finalist.state.parameters.choices = trained.state.parameters.choices;
    const bool better = runs.log_error(trained.state) <= runs.log_error(finalist.state) &&
                        !trials.runs_away(trained.state);
    finished.push_back(std::move(better ? trained : finalist));
    if (finished.back().report.halted()) return {finished.back()};
  }
  return finished;
}

// A model can follow every recorded step and still go wild on the next input. The recorded inputs,
// played backwards and a little louder, are new to all finalists; the median of their responses
// stands in for the plant's.
template <class T>
Tape<T> consensus_on_new_inputs(const SearchPlan& plan, const std::vector<Candidate<T>>& finalists,
                                const Tape<T>& tape, Index reach) {
  const Range recording = longest_of(tape.recordings);
  const Index rows = std::min(recording.count, reach + plan.final_steps),
              n_series = finalists[0].state.structure.n_series;
  Tape<T> imagined{Array<T>(tape.values.view().slice({recording.first, rows})), {{0, rows}}};
  fill_missing(finalists[0].state, imagined.values.view());
  const Array<T> recorded = imagined.values;
  for (Index t = reach; t < rows; ++t)
    for (Index c = n_series; c < recorded.cols(); ++c)
      imagined.values(t, c) = T(plan.new_input_gain) * recorded(rows - 1 - t + reach, c);

  std::vector<Array<T>> responses(finalists.size(), imagined.values);
  std::vector<SeriesUnit> units(n_series);
  for (Index m = 0; m < length(finalists); ++m) {
    const NarxState<T>& state = finalists[m].state;
    const Index first = reach - state.structure.reach();
    state.delays.measure(responses[m], reach, units.data());
    run_freely(state, responses[m].view().slice({first, rows - first}), 1, units.data());
  }
  std::vector<T> values;
  for (Index t = reach; t < rows; ++t)
    for (Index k = 0; k < n_series; ++k) {
      values.clear();
      for (const Array<T>& response : responses)
        if (std::isfinite(response(t, k))) values.push_back(response(t, k));
      std::sort(values.begin(), values.end());
      imagined.values(t, k) =
          values.empty() ? 0 : values[values.size() / 2] / 2 + values[(values.size() - 1) / 2] / 2;
    }
  return imagined;
}

}  // namespace

template <class T>
std::optional<NarxState<T>> form_committee(const NarxOptions& options, const SearchPlan& plan,
                                           std::vector<Candidate<T>> finalists, const Tape<T>& tape,
                                           const Scaling& channels, Index reach, Report& report) {
  const Index n_series = finalists[0].state.structure.n_series;
  const auto runs_over = [&](const Tape<T>& steps) {
    return FreeRuns<T>(steps, n_series, after_reach(steps.recordings, steps.recordings, reach),
                       2 * plan.runs, plan.run_length);
  };
  const Trials<T> trials(options, tape, tape.recordings);
  const FreeRuns<T> recorded = runs_over(tape);
  finalists = finish(options, plan, std::move(finalists), trials, recorded);
  if (finalists.empty()) return {};
  const double held_out_error = finalists[0].error;

  const bool votes = tape.values.cols() > n_series && length(finalists) >= 3;
  const Tape<T> consensus =
      votes ? consensus_on_new_inputs(plan, finalists, tape, reach) : Tape<T>();
  const FreeRuns<T> imagined = runs_over(consensus);
  const auto risk = [&](const NarxState<T>& state) {
    const double error = recorded.log_error(state);
    return votes ? combined(error, std::log(plan.dissent_weight) + imagined.log_error(state))
                 : error;
  };
  for (Candidate<T>& finalist : finalists) {
    if (votes) finalist.error = combined(finalist.error, risk(finalist.state));
  }
  rank_candidates(finalists);

  report = finalists[0].report;
  if (report.stop_reason == "max_iter") {  // No limit of the user's: the search has run its course.
    report.stop_reason = "search";
    report.converged = true;
  }
  NarxState<T> committee = finalists[0].state;
  std::vector<const NarxState<T>*> members{&finalists[0].state};
  double lowest = risk(committee);
  for (Index i = 1; i < length(finalists) && length(members) < plan.members; ++i) {
    if (finalists[i].error > finalists[0].error + plan.member_slack ||
        !can_average(committee.structure, finalists[i].state.structure))
      continue;
    members.push_back(&finalists[i].state);
    NarxState<T> joined = average(members, channels);
    const double error = risk(joined);
    if (error <= lowest + plan.joining_slack && !trials.runs_away(joined)) {
      committee = std::move(joined);
      lowest = std::min(lowest, error);
    } else {
      members.pop_back();
    }
  }
  // Errors on the steps that were trained on are too small, by about as much as held-out ones show.
  const double optimism = std::exp(held_out_error - recorded.log_error(committee));
  committee.spread =
      measure_spread(committee, tape, std::fmax(1.0, std::fmin(optimism, plan.most_optimism)));
  return committee;
}

template std::optional<NarxState<float>> form_committee(const NarxOptions&, const SearchPlan&,
                                                        std::vector<Candidate<float>>,
                                                        const Tape<float>&, const Scaling&, Index,
                                                        Report&);
template std::optional<NarxState<double>> form_committee(const NarxOptions&, const SearchPlan&,
                                                         std::vector<Candidate<double>>,
                                                         const Tape<double>&, const Scaling&, Index,
                                                         Report&);

}  // namespace ncfast
