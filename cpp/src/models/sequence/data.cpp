#include "models/sequence/data.hpp"

#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/rows.hpp"

namespace ncfast {
namespace {

std::vector<Index> equal_lengths(Index rows, Index length) {
  require(length > 0 && rows % length == 0, rows, " steps do not make sequences of length ",
          length);
  return std::vector<Index>(rows / length, length);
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

Samples SequenceData::step_samples() const {
  if (!samples.weighted()) return Samples(x.steps().rows);
  std::vector<double> weights(x.steps().rows);
  for (Index i = 0; i < x.size(); ++i)
    std::fill_n(weights.begin() + x.rows(i).first, x.rows(i).count, samples.weight(i));
  return Samples(x.steps().rows, std::move(weights));
}

void require_target_rows(const Sequences& x, const Table& y, TargetsPer targets, const char* name) {
  const bool per_step = targets == TargetsPer::step;
  const Index wanted = per_step ? x.steps().rows : x.size();
  require(y.rows == wanted, name, " has ", y.rows, " targets, but needs one for each of ", wanted,
          per_step ? " steps" : " sequences");
  require_cells(y, name);
}

void naming_steps(const SequenceData& data, const Table& table, const char* name,
                  FunctionRef<void()> body) {
  try {
    body();
  } catch (const std::invalid_argument&) {
    if (table.rows != data.x.steps().rows) throw;
    for (const Span& span : whole_spans(data.x, data.samples))
      for (Index t = 0; t < span.steps; ++t)
        for (Index j = 0; j < table.cols; ++j) {
          const double value = table.at(span.first + t, j);
          if (std::isfinite(value)) continue;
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
  const Index reach = std::accumulate(structure.delays.begin(), structure.delays.end(), Index{0});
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
