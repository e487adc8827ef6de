// Stretches of sequences, and the order in which their steps are laid out for a network.
#pragma once

#include <algorithm>
#include <ncfast/workspace.hpp>
#include <vector>

namespace ncfast {

/// Consecutive steps of one sequence.
struct Span {
  Index sequence = 0;
  Index first = 0;  ///< The table row of its first step.
  Index steps = 0;
  Index skipped = 0;  ///< Leading steps that only build up the state: their answers do not count.
  double weight = 1;  ///< Of each of its errors.

  /// The steps in `range`, as far as there are any.
  Span part(Range range) const {
    return {sequence, first + range.first, std::clamp<Index>(steps - range.first, 0, range.count),
            std::max<Index>(skipped - range.first, 0), weight};
  }
};

/// Spans that run side by side, the longest first.
struct Group {
  const Span* spans = nullptr;
  Index count = 0;

  const Span& operator[](Index i) const { return spans[i]; }
};

void sort_longest_first(std::vector<Span>& spans);

/// Some steps of a group, packed: first step 0 of every span, then step 1 of those that have one,
/// and so on. No row is padding, and the spans still running at a step are always the leading ones.
struct Window {
  Group group;
  Index first_step = 0;
  Index steps = 0;
  Index width = 0;                    ///< The spans that reach it.
  const Index* lengths = nullptr;     ///< The steps of each in it.
  const Index* starts = nullptr;      ///< The first row of each step, and then the number of rows.
  const RowId* table_rows = nullptr;  ///< Where each row comes from.

  Window(Group spans, Range range, Workspace& scratch);

  Index size() const { return starts[steps]; }
  Range step(Index t) const { return {starts[t], starts[t + 1] - starts[t]}; }
  Selection selection() const { return {table_rows, size()}; }
  /// Whether a span has no steps after this window.
  bool ends(Index span) const { return group[span].steps <= first_step + steps; }
  bool is_last() const { return ends(0); }
  Index last_row(Index span) const { return starts[lengths[span] - 1] + span; }

  /// Calls `body(row, span, step)` on every row; `step` counts from the start of the span.
  template <class Body>
  void each_row(Body body) const {
    for (Index t = 0; t < steps; ++t)
      for (Index i = 0, count = step(t).count; i < count; ++i)
        body(starts[t] + i, i, first_step + t);
  }
};

}  // namespace ncfast
