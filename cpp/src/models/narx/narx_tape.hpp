// Recordings in scaled units, and the delay lines that read them.
#pragma once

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

  /// The steps of each recording that have `reach` steps before them.
  std::vector<Range> predictable(Index reach) const {
    std::vector<Range> stretches;
    for (const Range recording : recordings)
      if (recording.count > reach)
        stretches.push_back({recording.first + reach, recording.count - reach});
    return stretches;
  }
};

/// How errors name one of `count` recordings' tables, as "y" or "y[2]".
std::string table_name(const std::string& name, Index recording, Index count);

/// Throws unless `table` has `cols` columns; for 0, unless it is left out.
void require_columns(const Table& table, Index cols, const std::string& name);

/// Throws unless there are recordings, and each has these columns. `suffix` ends the tables' names.
void require_shapes(const std::vector<Recording>& recordings, Index n_series, Index n_exog,
                    const std::string& suffix = "");

/// Writes the rows of `table` from `first_row` to the channels of `out` from `first_channel`,
/// scaled.
template <class T>
void read_channels(const Table& table, Index first_row, const Scaling& channels,
                   Index first_channel, View<T> out, const std::string& name);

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

class DelayLines {
 public:
  DelayLines() = default;
  explicit DelayLines(const NarxStructure& structure);

  Index size() const { return length(taps_); }
  Index channel(Index input) const { return taps_[input].channel; }
  Index lag(Index input) const { return taps_[input].lag; }

  /// Writes the inputs for step `t` of `tape` to the first `size()` values of `row`.
  template <class Steps, class T>
  void read(const Steps& tape, Index t, T* row) const {
    for (const Tap& tap : taps_) *row++ = T(tape(t - tap.lag, tap.channel));
  }

 private:
  struct Tap {
    Index lag, channel;
  };
  std::vector<Tap> taps_;
};

}  // namespace ncfast
