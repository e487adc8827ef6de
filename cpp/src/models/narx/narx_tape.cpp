#include "models/narx/narx_tape.hpp"

#include <algorithm>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/moments.hpp"
#include "data/split.hpp"

namespace ncfast {

Index NarxStructure::series_reach() const {
  const Index back = (lags.empty() ? 0 : lags.back()) + differences;
  return series_scaling == SeriesScaling::each ? std::max<Index>(back, 2) : back;
}

Index NarxStructure::reach() const {
  return std::max(series_reach(), exog_lags.empty() ? 0 : exog_lags.back());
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

Scaling scaling_of(const Scaling& channels, Range part) {
  const auto cut = [&](const std::vector<double>& all) {
    return std::vector<double>(all.begin() + part.first, all.begin() + part.end());
  };
  return Scaling(cut(channels.mean()), cut(channels.scale()));
}

Scaling channel_scaling(const std::vector<Recording>& recordings, const std::vector<Index>& steps,
                        bool exact_constants) {
  Moments series, outside;
  for (Index r = 0; r < length(recordings); ++r) {
    const auto add = [&](Moments& moments, const Table& table, const char* name) {
      moments.merge(measure(table, Samples(steps[r]), Missing::allow,
                            table_name(name, r, length(recordings)).c_str()));
    };
    add(series, recordings[r].y, "y");
    if (recordings[r].exog.cols > 0) add(outside, recordings[r].exog, "exog");
  }
  std::vector<double> mean, scale;
  for (const Scaling& part :
       {exact_constants ? series.standardizing_targets() : series.standardizing(),
        outside.standardizing()}) {
    mean.insert(mean.end(), part.mean().begin(), part.mean().end());
    scale.insert(scale.end(), part.scale().begin(), part.scale().end());
  }
  return Scaling(std::move(mean), std::move(scale));
}

template <class T>
void read_channels(const Table& table, Index first_row, const Scaling& channels,
                   Index first_channel, View<T> out, const std::string& name, Missing missing) {
  if (table.cols == 0) return;
  const Scaling scaling = scaling_of(channels, {first_channel, table.cols});
  const View<T> columns = out.columns({first_channel, table.cols});
  walk_blocks({0, out.rows}, 256, [&](Range block, Workspace& scratch) {
    const Range rows{first_row + block.first, block.count};
    copy(gather<T>(table, rows, scaling, scratch, missing, name.c_str()), columns.slice(block));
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
  tape.has_missing = any_nan(tape.values.data(), tape.values.size());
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

std::vector<Range> spread_starts(const std::vector<Range>& stretches, Index most) {
  // An irrational step keeps the starts from all meeting a season at one phase.
  const double step = std::max(1.0, 1.0137 * double(count_steps(stretches)) / double(most));
  std::vector<Range> starts;
  double at = 0;
  for (const Range stretch : stretches) {
    for (; at < double(stretch.count); at += step)
      starts.push_back({stretch.first + Index(at), stretch.count - Index(at)});
    at -= double(stretch.count);
  }
  return starts;
}

template <class T>
std::vector<Range> predictable(const NarxStructure& structure, const Tape<T>& tape,
                               const std::vector<Range>& parts) {
  const Index reach = structure.reach(), n_series = structure.n_series;
  const DelayLines delays(structure, std::vector<double>(n_series, 1));
  std::vector<SeriesUnit> units(n_series);
  std::vector<T> row(delays.size() + n_series);
  const auto known = [&](Index t) {
    delays.measure(tape.values, t, units.data());
    for (SeriesUnit& unit : units) unit.size += 1;  // A size of zero would hide a NaN.
    delays.read(tape.values, t, units.data(), row.data());
    for (Index k = 0; k < n_series; ++k)
      row[delays.size() + k] = T(delays.target(tape.values, t, k, units.data()));
    return !any_nan(row.data(), length(row));
  };
  std::vector<Range> stretches;
  for (const Range part : parts) {
    Index first = part.first + reach;
    for (Index t = first; tape.has_missing && t < part.end(); ++t) {
      if (t % 1024 == 0) check_interrupt();
      if (known(t)) continue;
      if (t > first) stretches.push_back({first, t - first});
      first = t + 1;
    }
    if (first < part.end()) stretches.push_back({first, part.end() - first});
  }
  return stretches;
}

template <class T>
DelayLines fit_delay_lines(const NarxStructure& structure, const Array<T>& tape,
                           const std::vector<Range>& stretches) {
  std::vector<double> scale(structure.n_series, 1);
  const DelayLines unscaled(structure, scale);
  if (structure.differences == 0 || structure.series_scaling == SeriesScaling::each)
    return unscaled;
  const std::vector<SeriesUnit> units(structure.n_series);
  for (Index k = 0; k < structure.n_series; ++k) {
    double squares = 0;
    for (const Range stretch : stretches)
      for (Index t = stretch.first; t < stretch.end(); ++t)
        squares += std::pow(unscaled.target(tape, t, k, units.data()), 2);
    if (squares > 0) scale[k] = std::sqrt(squares / double(count_steps(stretches)));
  }
  return {structure, scale};
}

DelayLines::DelayLines(const NarxStructure& structure, std::vector<double> change_scale)
    : series_taps_(length(structure.lags) * structure.n_series),
      differences_(structure.differences),
      window_(structure.series_scaling == SeriesScaling::each ? structure.series_reach() : 0),
      change_scale_(std::move(change_scale)) {
  for (const Index lag : structure.lags)
    for (Index k = 0; k < structure.n_series; ++k) taps_.push_back({lag, k});
  for (const Index lag : structure.exog_lags)
    for (Index k = 0; k < structure.n_exog; ++k) taps_.push_back({lag, structure.n_series + k});
}

#define NCFAST_NARX_TAPE(T)                                                                      \
  template void read_channels(const Table&, Index, const Scaling&, Index, View<T>,               \
                              const std::string&, Missing);                                      \
  template void read_steps(const std::vector<Recording>&, Index, Index, const Scaling&, View<T>, \
                           const std::string&);                                                  \
  template Tape<T> make_tape(const std::vector<Recording>&, const Scaling&, const std::string&); \
  template std::vector<Range> predictable(const NarxStructure&, const Tape<T>&,                  \
                                          const std::vector<Range>&);                            \
  template DelayLines fit_delay_lines(const NarxStructure&, const Array<T>&,                     \
                                      const std::vector<Range>&);
NCFAST_NARX_TAPE(float)
NCFAST_NARX_TAPE(double)

}  // namespace ncfast
