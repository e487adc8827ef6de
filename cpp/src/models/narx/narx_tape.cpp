#include "models/narx/narx_tape.hpp"

#include <algorithm>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/split.hpp"

namespace ncfast {

Index NarxStructure::reach() const {
  return std::max(lags.empty() ? 0 : lags.back(), exog_lags.empty() ? 0 : exog_lags.back());
}

Index NarxStructure::n_inputs() const {
  return length(lags) * n_series + length(exog_lags) * n_exog;
}

std::string table_name(const std::string& name, Index recording, Index count) {
  return count == 1 ? name : name + "[" + std::to_string(recording) + "]";
}

void require_columns(const Table& table, Index cols, const std::string& name) {
  require(cols == 0 || table.given(), name, " is needed, with ", cols, " columns");
  require(table.cols == cols, name, " has ", table.cols, " columns, but NARX is expecting ", cols);
}

void require_shapes(const std::vector<Recording>& recordings, Index n_series, Index n_exog,
                    const std::string& suffix) {
  require(!recordings.empty(), "y", suffix, " holds no recordings");
  for (Index r = 0; r < length(recordings); ++r) {
    const auto& [y, exog] = recordings[r];
    const std::string y_name = table_name("y" + suffix, r, length(recordings));
    const std::string exog_name = table_name("exog" + suffix, r, length(recordings));
    require_cells(y, y_name.c_str());
    require_columns(y, n_series, y_name);
    require_columns(exog, n_exog, exog_name);
    require(n_exog == 0 || exog.rows == y.rows, exog_name, " has ", exog.rows, " steps, but ",
            y_name, " has ", y.rows);
  }
}

template <class T>
void read_channels(const Table& table, Index first_row, const Scaling& channels,
                   Index first_channel, View<T> out, const std::string& name) {
  if (table.cols == 0) return;
  const auto part = [&](const std::vector<double>& all) {
    return std::vector<double>(&all[first_channel], &all[first_channel] + table.cols);
  };
  const Scaling scaling(part(channels.mean()), part(channels.scale()));
  const View<T> columns = out.columns({first_channel, table.cols});
  walk_blocks({0, out.rows}, 256, [&](Range block, Workspace& scratch) {
    const Range rows{first_row + block.first, block.count};
    copy(gather<T>(table, rows, scaling, scratch, Missing::refuse, name.c_str()),
         columns.slice(block));
  });
}

template <class T>
void read_steps(const std::vector<Recording>& recordings, Index r, Index first_step,
                const Scaling& channels, View<T> out, const std::string& suffix) {
  const auto& [y, exog] = recordings[r];
  const Index count = length(recordings);
  read_channels(y, first_step, channels, 0, out, table_name("y" + suffix, r, count));
  read_channels(exog, first_step, channels, y.cols, out, table_name("exog" + suffix, r, count));
}

template <class T>
Tape<T> make_tape(const std::vector<Recording>& recordings, const Scaling& channels,
                  const std::string& suffix) {
  Tape<T> tape;
  Index steps = 0;
  for (const Recording& recording : recordings) {
    tape.recordings.push_back({steps, recording.y.rows});
    steps += recording.y.rows;
  }
  require_memory(double(steps) * double(channels.size()) * sizeof(T), "scaling the series",
                 "pass fewer steps");
  tape.values = Array<T>(steps, channels.size());
  for (Index r = 0; r < length(recordings); ++r) {
    const View<T> own = tape.values.view().slice(tape.recordings[r]);
    for_blocks(own.rows, 1024, 40.0 * double(own.cols), [&](Range part, Workspace&) {
      read_steps(recordings, r, part.first, channels, own.slice(part), suffix);
    });
  }
  return tape;
}

Index count_steps(const std::vector<Range>& stretches) {
  Index steps = 0;
  for (const Range stretch : stretches) steps += stretch.count;
  return steps;
}

std::vector<Range> cut_ends(std::vector<Range>& stretches, double share) {
  std::vector<Index> sizes;
  for (const Range stretch : stretches) sizes.push_back(stretch.count);
  const std::vector<Index> held = held_out_counts(sizes, share);
  std::vector<Range> ends;
  for (Index i = 0; i < length(stretches); ++i) {
    stretches[i].count -= held[i];
    if (held[i] > 0) ends.push_back({stretches[i].end(), held[i]});
  }
  return ends;
}

Samples steps_of(const std::vector<Range>& stretches) {
  if (!stretches.empty()) require_listable(stretches.back().end());
  RowIds steps;
  steps.reserve(count_steps(stretches));
  for (const Range stretch : stretches)
    for (Index t = stretch.first; t < stretch.end(); ++t) steps.push_back(RowId(t));
  return Samples().subset(std::move(steps));
}

DelayLines::DelayLines(const NarxStructure& structure) {
  for (const Index lag : structure.lags)
    for (Index k = 0; k < structure.n_series; ++k) taps_.push_back({lag, k});
  for (const Index lag : structure.exog_lags)
    for (Index k = 0; k < structure.n_exog; ++k) taps_.push_back({lag, structure.n_series + k});
}

template void read_channels(const Table&, Index, const Scaling&, Index, View<float>,
                            const std::string&);
template void read_channels(const Table&, Index, const Scaling&, Index, View<double>,
                            const std::string&);
template void read_steps(const std::vector<Recording>&, Index, Index, const Scaling&, View<float>,
                         const std::string&);
template void read_steps(const std::vector<Recording>&, Index, Index, const Scaling&, View<double>,
                         const std::string&);
template Tape<float> make_tape(const std::vector<Recording>&, const Scaling&, const std::string&);
template Tape<double> make_tape(const std::vector<Recording>&, const Scaling&, const std::string&);

}  // namespace ncfast
