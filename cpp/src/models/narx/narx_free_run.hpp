// Free runs: a model fed its own predictions, and how wrong it goes.
#pragma once

#include "models/narx/narx_state.hpp"

namespace ncfast {

/// `lanes` holds `count` equally long pieces of tape, each with the model's reach of known steps
/// and then only outside inputs. Predicts the series in the rest, in the `units` of each lane.
template <class T>
void run_freely(const NarxState<T>& state, View<T> lanes, Index count, const SeriesUnit* units);

/// Replaces each missing value of a recording's series by its prediction. Those that have none,
/// and those of the outside inputs, are interpolated.
template <class T>
void fill_missing(const NarxState<T>& state, View<T> recording);

/// Free runs over some steps of a tape, by which models are compared.
template <class T>
class FreeRuns {
 public:
  /// About `count` runs of up to `steps`, spread over the `stretches`, before which any model's
  /// reach must fit in the recording. Keeps a reference to `tape`.
  FreeRuns(const Tape<T>& tape, Index n_series, const std::vector<Range>& stretches, Index count,
           Index steps);

  /// The logarithm of a typical error; infinite if a run overflows. With outside inputs that is the
  /// root mean square. Without, all forecasts fail in the end, so each doubling of the horizon
  /// counts alike, and so does each recording, whatever its size.
  double log_error(const NarxState<T>& state) const;

  /// (steps, series): the standard deviation of the errors at each step, in the units of each run.
  Array<double> spread(const NarxState<T>& state) const;

 private:
  /// Calls `visit(run, h, k, error, unit)` for each known value of series `k`, at step `h` of a
  /// run.
  template <class Visit>
  void visit_errors(const NarxState<T>& state, Visit visit) const;

  const Tape<T>& tape_;
  std::vector<Range> runs_;
  Index steps_ = 0;
  std::vector<double> sizes_;  ///< For each run, the mean absolute change in its recording.
};

/// `FreeRuns::spread` over all of `tape`, times `inflation`.
template <class T>
Array<double> measure_spread(const NarxState<T>& state, const Tape<T>& tape, double inflation);

/// The steps of `parts` that have `reach` steps of their recording before them.
std::vector<Range> after_reach(const std::vector<Range>& recordings,
                               const std::vector<Range>& parts, Index reach);

extern template class FreeRuns<float>;
extern template class FreeRuns<double>;

}  // namespace ncfast
