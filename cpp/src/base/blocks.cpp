#include "base/blocks.hpp"

namespace ncfast {
namespace {

// A chunk must be worth a task, and worth zeroing and adding its own copy of the sums. A power of
// two shares out evenly; 4096 rows keep sums in float accurate.
Index chunk_count(Index rows, Index size, double work_per_row) {
  const double worthwhile = double(rows) * work_per_row / std::max(4e5, 400.0 * double(size));
  const double most = std::min(worthwhile, double(rows) / 16);
  Index chunks = 1;
  while (double(2 * chunks) <= most && (chunks < 64 || rows > 4096 * chunks)) chunks *= 2;
  return chunks;
}

// The first touch of hundreds of megabytes takes long enough to need checks for an interrupt.
constexpr Index zeroed_at_once = Index{1} << 19;

Buffer<double> zeros(Index size) {
  Buffer<double> values;
  values.reserve(size);
  for (Index filled = zeroed_at_once; filled < size; filled += zeroed_at_once) {
    values.resize(filled);
    check_interrupt();
  }
  values.resize(size);
  return values;
}

void fill_with_zeros(double* values, Index size) {
  for (Index first = 0; first < size; first += zeroed_at_once) {
    if (first > 0) check_interrupt();
    std::fill_n(values + first, std::min(zeroed_at_once, size - first), 0.0);
  }
}

}  // namespace

void walk_blocks(Range range, Index block_size, FunctionRef<void(Range, Workspace&)> body) {
  Workspace& scratch = thread_scratch();
  for (Index first = range.first; first < range.end(); first += block_size) {
    check_interrupt();
    const Workspace::Frame frame(scratch);
    body({first, std::min(block_size, range.end() - first)}, scratch);
  }
}

void for_blocks(Index rows, double work_per_row, FunctionRef<void(Range, Workspace&)> body) {
  for_blocks(rows, block_rows(work_per_row), work_per_row, body);
}

void for_blocks(Index rows, Index size, double work_per_row,
                FunctionRef<void(Range, Workspace&)> body) {
  const Index tasks = std::min<Index>(divide_up(rows, size), 256);
  parallel_for(tasks, double(rows) * work_per_row,
               [&](Index task) { walk_blocks(share_of(rows, tasks, task, size), size, body); });
}

Buffer<double> sum_chunks(Index rows, Index size, double work_per_row,
                          FunctionRef<void(Range, double*)> body) {
  Buffer<double> total = zeros(size);
  const Index chunks = chunk_count(rows, size, work_per_row);
  if (chunks == 1) {
    if (rows > 0) body({0, rows}, total.data());
    return total;
  }
  // Chunks run in waves, so that partial sums take a bounded amount of memory for each thread.
  const double work = double(rows) * work_per_row;
  const Index threads = threads_for(work);
  const Index each = threads == 1 ? 1 : std::max<Index>(1, (Index{1} << 16) / (size + 1));
  const Index wave = std::min(chunks, threads * each);
  const Workspace::Frame frame(thread_scratch());
  const View<double> partial = thread_scratch().matrix<double>(wave, size);
  for (Index first = 0; first < chunks; first += wave) {
    const Index count = std::min(wave, chunks - first);
    parallel_for(count, work / double(chunks) * double(count), [&](Index i) {
      fill_with_zeros(partial.row(i), size);
      body(share_of(rows, chunks, first + i, 8), partial.row(i));
    });
    parallel_for(threads, 40.0 * double(count * size), [&](Index part) {
      const Range entries = share_of(size, threads, part, 8);
      for (Index i = 0; i < count; ++i)
        for (Index j = entries.first; j < entries.end(); ++j) total[j] += partial(i, j);
    });
  }
  return total;
}

Buffer<double> sum_blocks(Index rows, Index size, double work_per_row,
                          FunctionRef<void(Range, double*, Workspace&)> body) {
  return sum_chunks(rows, size, work_per_row, [&](Range chunk, double* sums) {
    walk_blocks(chunk, block_rows(work_per_row),
                [&](Range block, Workspace& scratch) { body(block, sums, scratch); });
  });
}

}  // namespace ncfast
