#include "nn/window.hpp"

#include <tuple>

namespace ncfast {

void sort_longest_first(std::vector<Span>& spans) {
  std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) {
    return std::tie(b.steps, a.first) < std::tie(a.steps, b.first);
  });
}

Window::Window(Group spans, Range range, Workspace& scratch)
    : group(spans), first_step(range.first), steps(group[0].part(range).steps) {
  Index* const counts = scratch.take<Index>(group.count);
  Index total = 0;
  for (; width < group.count && group[width].steps > first_step; ++width)
    total += counts[width] = group[width].part(range).steps;

  Index* const firsts = scratch.take<Index>(steps + 1);
  RowId* const sources = scratch.take<RowId>(total);
  firsts[0] = 0;
  for (Index t = 0, running = width; t < steps; ++t) {
    while (counts[running - 1] <= t) --running;
    for (Index i = 0; i < running; ++i)
      sources[firsts[t] + i] = RowId(group[i].first + first_step + t);
    firsts[t + 1] = firsts[t] + running;
  }
  lengths = counts;
  starts = firsts;
  table_rows = sources;
}

}  // namespace ncfast
