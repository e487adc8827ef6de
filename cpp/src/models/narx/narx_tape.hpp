// Recordings in scaled units, and the delay lines that read them.
#pragma once

#include <algorithm>
#include <cmath>
#include <ncfast/narx.hpp>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "data/rows.hpp"

namespace ncfast {

/// Recordings end to end. A step's *channels* are its series, then its outside inputs.
template <class T>
struct Tape {
  Array<T> values;  ///< (steps, channels)
  std::vector<Range> recordings;
  bool has_missing = false;
};

/// How errors name one of `count` recordings' tables, as "y" or "y[2]".
std::string table_name(const std::string& name, Index recording, Index count);

/// Throws unless `table` has `cols` columns; for 0, unless it is left out.
void require_columns(const Table& table, Index cols, const std::string& name);

/// Throws unless there are recordings, and each has these columns. `suffix` ends the tables' names.
void require_shapes(const std::vector<Recording>& recordings, Index n_series, Index n_exog,
                    const std::string& suffix = "");

Scaling scaling_of(const Scaling& channels, Range part);

/// The scaling of the first `steps[r]` steps of each recording `r`.
Scaling channel_scaling(const std::vector<Recording>& recordings, const std::vector<Index>& steps,
                        bool exact_constants);

template <class T>
bool any_nan(const T* values, Index count) {
  return std::any_of(values, values + count, [](T value) { return std::isnan(value); });
}

/// Writes the rows of `table` from `first_row` to the channels of `out` from `first_channel`,
/// scaled.
template <class T>
void read_channels(const Table& table, Index first_row, const Scaling& channels,
                   Index first_channel, View<T> out, const std::string& name,
                   Missing missing = Missing::allow);

/// Fills `out` with the scaled steps of recording `r`, from `first_step`.
template <class T>
void read_steps(const std::vector<Recording>& recordings, Index r, Index first_step,
                const Scaling& channels, View<T> out, const std::string& suffix = "");

template <class T>
Tape<T> make_tape(const std::vector<Recording>& recordings, const Scaling& channels,
                  const std::string& suffix = "");

Index count_steps(const std::vector<Range>& stretches);

/// Cuts the last `share` off each stretch, and returns those ends. Fractions of a step carry over.
std::vector<Range> cut_ends(std::vector<Range>& stretches, double share);

/// The steps of all the stretches, as samples.
Samples steps_of(const std::vector<Range>& stretches);

/// Steps `first`, `first + stride`, and so on.
struct EvenSteps {
  Index first, count, stride = 1;

  Index operator[](Index i) const { return first + i * stride; }
};

/// About `most` of the steps of the stretches, evenly spread. Each comes with the rest of its
/// stretch.
std::vector<Range> spread_starts(const std::vector<Range>& stretches, Index most);

/// The network sees a series' (differenced) value as `(value - centre) / size`.
struct SeriesUnit {
  double centre = 0, size = 1;

  /// A window that never moves has no size, and stays where it is.
  double measure(double value) const { return size == 0 ? 0 : (value - centre) / size; }
};

/// From a tape to a network's inputs and targets, and from its outputs back to the tape. `units`
/// has one entry for each series, and holds for a whole run.
class DelayLines {
 public:
  DelayLines() = default;
  /// `change_scale` is the size of each series' differences on the tape.
  DelayLines(const NarxStructure& structure, std::vector<double> change_scale);

  Index size() const { return length(taps_); }
  Index channel(Index input) const { return taps_[input].channel; }
  Index lag(Index input) const { return taps_[input].lag; }
  const std::vector<double>& change_scale() const { return change_scale_; }
  /// Whether the network sees the tape as it is.
  bool plain() const { return differences_ == 0 && window_ == 0; }

  /// The units for a run that starts at step `t`.
  template <class Steps>
  void measure(const Steps& tape, Index t, SeriesUnit* units) const {
    for (Index k = 0; k < length(change_scale_); ++k) {
      units[k] = {0, change_scale_[k]};
      if (window_ == 0) continue;
      double sum = tape(t - window_, k), travel = 0;
      for (Index s = t - window_ + 1; s < t; ++s) {
        sum += tape(s, k);
        travel += std::abs(double(tape(s, k)) - tape(s - 1, k));
      }
      units[k] = {differences_ == 0 ? sum / double(window_) : 0, travel / double(window_ - 1)};
    }
  }

  /// Writes the inputs for step `t` of `tape` to the first `size()` values of `row`.
  template <class Steps, class T>
  void read(const Steps& tape, Index t, const SeriesUnit* units, T* row) const {
    const Index own = plain() ? 0 : series_taps_;
    for (Index j = 0; j < own; ++j) row[j] = T(target(tape, t - lag(j), channel(j), units));
    for (Index j = own; j < size(); ++j) row[j] = T(tape(t - lag(j), channel(j)));
  }

  /// What the network should give for series `k` at step `t`.
  template <class Steps>
  double target(const Steps& tape, Index t, Index k, const SeriesUnit* units) const {
    return plain() ? tape(t, k) : units[k].measure(tape(t, k) - carried(tape, t, k));
  }

  /// The inverse of `target`.
  template <class Steps>
  double level(const Steps& tape, Index t, Index k, const SeriesUnit* units, double output) const {
    return carried(tape, t, k) + units[k].centre + units[k].size * output;
  }

 private:
  /// The value at `t` whose difference is zero.
  template <class Steps>
  double carried(const Steps& tape, Index t, Index k) const {
    if (differences_ == 0) return 0;
    return differences_ == 1 ? tape(t - 1, k) : 2.0 * tape(t - 1, k) - tape(t - 2, k);
  }

  struct Tap {
    Index lag, channel;
  };
  std::vector<Tap> taps_;
  Index series_taps_ = 0, differences_ = 0;
  Index window_ = 0;  ///< The steps that give the units under `SeriesScaling::each`.
  std::vector<double> change_scale_;
};

/// The ascending stretches of steps in `parts`, each the start of a recording, that `structure` can
/// learn from: they and all that they read are known.
template <class T>
std::vector<Range> predictable(const NarxStructure& structure, const Tape<T>& tape,
                               const std::vector<Range>& parts);

/// The delay lines of `structure`, with the size of the differences taken from `stretches`.
template <class T>
DelayLines fit_delay_lines(const NarxStructure& structure, const Array<T>& tape,
                           const std::vector<Range>& stretches);

}  // namespace ncfast
