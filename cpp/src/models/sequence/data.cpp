#include "models/sequence/data.hpp"

#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

std::vector<Index> equal_lengths(Index rows, Index length) {
  require(length > 0 && rows % length == 0, rows, " steps do not make sequences of length ",
          length);
  return std::vector<Index>(rows / length, length);
}

std::vector<double> step_weights(const Sequences& x, const Samples& samples) {
  std::vector<double> weights(x.steps().rows);
  for (const Span& span : whole_spans(x, samples))
    std::fill_n(weights.begin() + span.first, span.steps, span.weight);
  return weights;
}

// How far back a time-delay network sees.
Index reach_of(const SequenceStructure& structure) {
  Index reach = 0;
  for (Index l = 0; l < length(structure.delays); ++l) {
    const Index own = structure.delays[l] * structure.dilations[l];
    reach = structure.side_by_side ? std::max(reach, own) : reach + own;
  }
  return reach;
}

std::vector<float> shares_present(const Table& y) {
  std::vector<float> present;
  if (y.sparse()) return present;
  visit_dtype(y.dtype, y.data, [&](auto* cells) {
    for (Index i = 0; i < y.rows; ++i) {
      Index missing = 0;
      for (Index j = 0; j < y.cols; ++j)
        missing += std::isnan(double(cells[i * y.row_step + j * y.col_step]));
      if (missing == 0) continue;
      present.resize(y.rows, 1);
      present[i] = float(y.cols - missing) / float(y.cols);
    }
  });
  return present;
}

}  // namespace

Sequences::Sequences(Table steps, const std::vector<Index>& lengths) : steps_(std::move(steps)) {
  require(!steps_.sparse(), "sequences must be dense");
  require_listable(steps_.rows);
  starts_.reserve(lengths.size() + 1);
  for (const Index count : lengths) {
    require(count > 0, "sequence ", size(), " has ", count, " steps, but needs at least one");
    require(count <= steps_.rows - starts_.back(), "the lengths add up to more than ", steps_.rows,
            " steps");
    starts_.push_back(starts_.back() + count);
  }
  require(starts_.back() == steps_.rows, "the lengths add up to ", starts_.back(),
          ", but there are ", steps_.rows, " steps");
}

Sequences::Sequences(const Table& steps, Index length)
    : Sequences(steps, equal_lengths(steps.rows, length)) {}

Sequences Sequences::starting_from(Table states) const {
  require(!states.given() || states.rows == 1 || states.rows == size(), "initial_state has ",
          states.rows, " rows, but needs one, or one for each of ", size(), " sequences");
  Sequences started = *this;
  started.initial_states_ = std::move(states);
  return started;
}

Samples SequenceData::step_samples() const {
  if (!samples.weighted()) return Samples(x.steps().rows);
  return Samples(x.steps().rows, step_weights(x, samples));
}

Samples SequenceData::target_samples(TargetsPer targets) const {
  if (targets == TargetsPer::sequence) return samples;
  if (present.empty()) return step_samples();
  std::vector<double> weights = step_weights(x, samples);
  for (Index row = 0; row < y.rows; ++row) weights[row] *= present[row] == 1;
  require(*std::max_element(weights.begin(), weights.end()) > 0, "y lacks a target at every step");
  return Samples(y.rows, std::move(weights));
}

double SequenceData::count_targets(const Span& span) const {
  if (present.empty()) return double(span.steps - span.skipped);
  const auto first = present.begin() + span.first;
  return std::accumulate(first + span.skipped, first + span.steps, 0.0);
}

SequenceData with_targets(const Sequences& x, const Table& y, const Table& sample_weight,
                          TargetsPer targets, const char* name) {
  const bool per_step = targets == TargetsPer::step;
  const Index wanted = per_step ? x.steps().rows : x.size();
  require(y.rows == wanted, name, " has ", y.rows, " targets, but needs one for each of ", wanted,
          per_step ? " steps" : " sequences");
  require_cells(y, name);
  return {x, y, Samples(x.size(), sample_weight),
          per_step ? shares_present(y) : std::vector<float>()};
}

void naming_steps(const SequenceData& data, const Table& table, const char* name, Missing missing,
                  FunctionRef<void()> body) {
  try {
    body();
  } catch (const std::invalid_argument&) {
    if (table.rows != data.x.steps().rows) throw;
    for (const Span& span : whole_spans(data.x, data.samples))
      for (Index t = 0; t < span.steps; ++t)
        for (Index j = 0; j < table.cols; ++j) {
          const double value = table.at(span.first + t, j);
          if (missing == Missing::allow ? !std::isinf(value) : std::isfinite(value)) continue;
          refuse(
              name, " contains ", std::isnan(value) ? "NaN" : "infinity", " in sequence ",
              span.sequence, ", at step ", t, ", column ", j,
              std::isnan(value) ? "; impute gaps, and pass unequal sequences without padding" : "");
        }
    throw;
  }
}

std::vector<Span> whole_spans(const Sequences& x, const Samples& samples) {
  std::vector<Span> spans(samples.size());
  for (Index i = 0; i < samples.size(); ++i) {
    const Index sequence = samples.rows()[i];
    spans[i] = {sequence, x.rows(sequence).first, x.rows(sequence).count, 0,
                samples.weight(sequence)};
  }
  return spans;
}

std::vector<Span> cut_long_spans(std::vector<Span> spans, const SequenceStructure& structure) {
  if (structure.cell || structure.targets != TargetsPer::step) return spans;
  const Index reach = reach_of(structure);
  const Index longest = std::max<Index>(128, 8 * reach);
  std::vector<Span> pieces;
  for (const Span& span : spans) {
    const Index counted = span.steps - span.skipped, count = divide_up(counted, longest);
    for (Index k = 0; k < count; ++k) {
      const Range own = share_of(counted, count, k);
      const Index start = span.skipped + own.first, lead = std::min(start, reach);
      pieces.push_back(
          {span.sequence, span.first + start - lead, lead + own.count, lead, span.weight});
    }
  }
  return pieces;
}

}  // namespace ncfast
