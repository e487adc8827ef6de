#include "models/narx/narx_free_run.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/blocks.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {
namespace {

// Straight lines between the known values, and level ones beyond them, up to step `end`.
template <class T>
void interpolate(View<T> steps, Index channel, Index end) {
  for (Index first = 0; first < end; ++first) {
    if (!std::isnan(steps(first, channel))) continue;
    Index next = first;
    while (next < steps.rows && std::isnan(steps(next, channel))) ++next;
    const T after = next < steps.rows ? steps(next, channel)
                    : first > 0       ? steps(first - 1, channel)
                                      : 0;
    const T before = first > 0 ? steps(first - 1, channel) : after;
    for (Index t = first; t < std::min(next, end); ++t)
      steps(t, channel) = before + (after - before) * T(t - first + 1) / T(next - first + 1);
  }
}

Range recording_of(const std::vector<Range>& recordings, Index step) {
  return *std::partition_point(recordings.begin(), recordings.end(),
                               [&](Range it) { return it.end() <= step; });
}

template <class T>
double mean_change(const Array<T>& tape, Range recording, Index n_series) {
  double travel = 0, count = 0;
  for (Index t = recording.first + 1; t < recording.end(); ++t)
    for (Index k = 0; k < n_series; ++k)
      if (const double change = tape(t, k) - tape(t - 1, k); !std::isnan(change)) {
        travel += std::abs(change);
        ++count;
      }
  return travel > 0 ? travel / count : 1;
}

}  // namespace

std::vector<Range> after_reach(const std::vector<Range>& recordings,
                               const std::vector<Range>& parts, Index reach) {
  std::vector<Range> stretches;
  for (const Range part : parts) {
    const Index first = std::max(part.first, recording_of(recordings, part.first).first + reach);
    if (first < part.end()) stretches.push_back({first, part.end() - first});
  }
  return stretches;
}

template <class T>
void run_freely(const NarxState<T>& state, View<T> lanes, Index count, const SeriesUnit* units) {
  const Index reach = state.structure.reach(), rows = lanes.rows / count;
  walk_blocks({reach, rows - reach}, 1, [&](Range step, Workspace& scratch) {
    const EvenSteps steps{step.first, count, rows};
    const View<T> next = state.predict(lanes, steps, scratch, units);
    for (Index i = 0; i < count; ++i) std::copy_n(next.row(i), next.cols, lanes.row(steps[i]));
  });
}

template <class T>
void fill_missing(const NarxState<T>& state, View<T> recording) {
  const Index n_series = state.structure.n_series,
              reach = std::min(state.structure.reach(), recording.rows);
  for (Index c = 0; c < recording.cols; ++c)
    interpolate(recording, c, c < n_series ? reach : recording.rows);
  walk_blocks({reach, recording.rows - reach}, 64, [&](Range block, Workspace& scratch) {
    for (Index t = block.first; t < block.end(); ++t) {
      if (!any_nan(recording.row(t), n_series)) continue;
      const View<T> next = state.predict(recording, {t, 1}, scratch);
      // An unstable model can overflow in a long gap.
      for (Index k = 0; k < n_series; ++k)
        if (std::isnan(recording(t, k)))
          recording(t, k) = std::isfinite(next(0, k)) ? next(0, k) : 0;
    }
  });
}

template <class T>
FreeRuns<T>::FreeRuns(const Tape<T>& tape, Index n_series, const std::vector<Range>& stretches,
                      Index count, Index steps)
    : tape_(tape), runs_(spread_starts(stretches, count)) {
  Range measured;
  for (Range& run : runs_) {
    run.count = std::min(run.count, steps);
    steps_ = std::max(steps_, run.count);
    if (run.first < measured.end()) {
      sizes_.push_back(sizes_.back());
      continue;
    }
    measured = recording_of(tape.recordings, run.first);
    sizes_.push_back(tape.recordings.size() > 1 ? mean_change(tape.values, measured, n_series) : 1);
  }
}

template <class T>
template <class Visit>
void FreeRuns<T>::visit_errors(const NarxState<T>& state, Visit visit) const {
  Array<T> filled = tape_.has_missing ? tape_.values : Array<T>();
  if (tape_.has_missing)
    for (const Range recording : tape_.recordings)
      fill_missing(state, filled.view().slice(recording));
  const View<const T> known =
      tape_.has_missing ? std::as_const(filled).view() : tape_.values.view();

  const Index reach = state.structure.reach(), n_series = state.structure.n_series,
              rows = reach + steps_;
  const Index at_once = std::clamp<Index>((1 << 18) / (rows * known.cols + 1), 1, 48);
  walk_blocks({0, length(runs_)}, at_once, [&](Range block, Workspace& scratch) {
    Array<T> lanes(block.count * rows, known.cols);
    for (Index i = 0; i < block.count; ++i) {
      const Range run = runs_[block.first + i];
      std::copy_n(known.row(run.first - reach), (reach + run.count) * known.cols,
                  &lanes(i * rows, 0));
    }
    const SeriesUnit* units = state.measure(lanes.view(), {reach, block.count, rows}, scratch);
    run_freely(state, lanes.view(), block.count, units);
    for (Index i = 0; i < block.count; ++i) {
      const Range run = runs_[block.first + i];
      for (Index h = 0; h < run.count; ++h)
        for (Index k = 0; k < n_series; ++k)
          if (const double truth = tape_.values(run.first + h, k); !std::isnan(truth))
            visit(block.first + i, h, k, lanes(i * rows + reach + h, k) - truth,
                  units[i * n_series + k].size);
    }
  });
}

template <class T>
double FreeRuns<T>::log_error(const NarxState<T>& state) const {
  const bool driven = state.structure.n_exog > 0;
  struct Sum {
    double error = 0, count = 0;
  };
  std::vector<Sum> octaves(64);
  visit_errors(state, [&](Index run, Index h, Index, double error, double) {
    Sum& sum = octaves[driven ? 0 : std::ilogb(double(h + 1))];
    sum.error += driven ? error * error : std::abs(error) / sizes_[run];
    ++sum.count;
  });
  // Below this, errors are those of rounding.
  const double floor = std::is_same_v<T, float> ? 1e-5 : 1e-7;
  Sum all;
  for (const Sum& sum : octaves) {
    if (sum.count == 0) continue;
    const double mean = sum.error / sum.count;
    all.error += std::log(floor + (driven ? std::sqrt(mean) : mean));
    ++all.count;
  }
  return std::isfinite(all.error) ? all.error / std::max(all.count, 1.0)
                                  : std::numeric_limits<double>::infinity();
}

// From the mean absolute error, which a few wild steps move less than the mean square.
template <class T>
Array<double> FreeRuns<T>::spread(const NarxState<T>& state) const {
  constexpr double normal_ratio = 1.2533, widest = 1e30;
  Array<double> spread(steps_, state.structure.n_series), counts = spread;
  visit_errors(state, [&](Index, Index h, Index k, double error, double unit) {
    if (unit == 0) return;
    spread(h, k) += std::fmin(std::abs(error) / unit, widest);
    ++counts(h, k);
  });
  for (Index h = 0; h < steps_; ++h)
    for (Index k = 0; k < spread.cols(); ++k)
      spread(h, k) = std::max(normal_ratio * spread(h, k) / std::max(counts(h, k), 1.0),
                              h > 0 ? spread(h - 1, k) : 0);
  return spread;
}

template <class T>
Array<double> measure_spread(const NarxState<T>& state, const Tape<T>& tape, double inflation) {
  const NarxStructure& shape = state.structure;
  const SpreadPlan plan = plan_spread(shape, summarise_lengths(tape.recordings));
  const FreeRuns<T> runs(tape, shape.n_series,
                         after_reach(tape.recordings, tape.recordings, shape.reach()), plan.runs,
                         plan.horizon);
  Array<double> spread = runs.spread(state);
  for (double& value : spread) value *= inflation;
  return spread;
}

#define NCFAST_NARX_FREE_RUN(T)                                                     \
  template class FreeRuns<T>;                                                       \
  template void run_freely(const NarxState<T>&, View<T>, Index, const SeriesUnit*); \
  template void fill_missing(const NarxState<T>&, View<T>);                         \
  template Array<double> measure_spread(const NarxState<T>&, const Tape<T>&, double);
NCFAST_NARX_FREE_RUN(float)
NCFAST_NARX_FREE_RUN(double)

}  // namespace ncfast
