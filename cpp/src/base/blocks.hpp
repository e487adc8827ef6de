// Passes over rows in cache-sized blocks. Boundaries depend on the problem alone and partial sums
// are added in order, so results have the same bits at any thread count.
#pragma once

#include <algorithm>
#include <ncfast/view.hpp>
#include <ncfast/workspace.hpp>

#include "base/buffer.hpp"
#include "base/function_ref.hpp"
#include "base/parallel.hpp"

namespace ncfast {

constexpr Index divide_up(Index amount, Index divisor) { return (amount + divisor - 1) / divisor; }

/// Part `part` of `total` items cut into `parts` nearly equal ranges, at multiples of `grain`.
constexpr Range share_of(Index total, Index parts, Index part, Index grain = 1) {
  const Index grains = divide_up(total, grain);
  const Index first = std::min(total, grains * part / parts * grain);
  return {first, std::min(total, grains * (part + 1) / parts * grain) - first};
}

/// Rows in a block, given the work for one row: whole tiles, and far fewer where rows are huge.
constexpr Index block_rows(double work_per_row) {
  return work_per_row < 2e7 ? 96 : work_per_row < 2e8 ? 24 : 1;
}

/// Calls `body(block, scratch)` on consecutive blocks of `range`, on this thread. Rewinds the
/// scratch and checks for an interrupt between blocks.
void walk_blocks(Range range, Index block_size, FunctionRef<void(Range, Workspace&)> body);

/// The same for `rows` rows, in parallel.
void for_blocks(Index rows, double work_per_row, FunctionRef<void(Range, Workspace&)> body);
/// In blocks of a given size.
void for_blocks(Index rows, Index block_size, double work_per_row,
                FunctionRef<void(Range, Workspace&)> body);

/// Sums `size` statistics over `rows` rows, in parallel. `body(chunk, sums)` adds the statistics of
/// a chunk (a few thousand rows, unless `size` is huge) to `sums`, which starts on a cache line.
Buffer<double> sum_chunks(Index rows, Index size, double work_per_row,
                          FunctionRef<void(Range, double*)> body);

/// The same, a block at a time: `body(block, sums, scratch)`.
Buffer<double> sum_blocks(Index rows, Index size, double work_per_row,
                          FunctionRef<void(Range, double*, Workspace&)> body);

}  // namespace ncfast
