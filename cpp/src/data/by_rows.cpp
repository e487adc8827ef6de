#include "data/by_rows.hpp"

#include <cstdlib>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"

namespace ncfast {
namespace {

constexpr Index least_copied_bytes = 32 << 10;

Index bytes_of(const Table& table) { return table.rows * table.cols * element_bytes(table.dtype); }

// A small table stays in the first-level cache in any order.
bool gains_from_rows(const Table& table) {
  return !table.sparse() && !table.encoder && table.cols > 1 &&
         std::abs(table.col_step) > std::abs(table.row_step) &&
         bytes_of(table) >= least_copied_bytes;
}

void copy_by_rows(const Table& table, void* out) {
  for_blocks(table.rows, 80.0 * double(table.cols), [&](Range block, Workspace&) {
    visit_dtype(table.dtype, table.data, [&](auto* cells) {
      using S = std::decay_t<decltype(*cells)>;
      const Index cols = table.cols, step = table.row_step, count = block.count;
      for (Index j = 0; j < cols; ++j) {
        const S* from = cells + block.first * step + j * table.col_step;
        S* to = static_cast<S*>(out) + block.first * cols + j;
        for (Index i = 0; i < count; ++i) to[i * cols] = from[i * step];
      }
    });
  });
}

Table by_rows(Table table) {
  if (!gains_from_rows(table) || bytes_of(table) > most_copied_bytes) return table;
  const std::shared_ptr<char[]> cells(new char[bytes_of(table)]);
  copy_by_rows(table, cells.get());
  table.data = cells.get();
  table.owner = cells;
  table.row_step = table.cols;
  table.col_step = 1;
  return table;
}

}  // namespace

Dataset ready_to_shuffle(Dataset data) {
  const bool mostly_unread = 4 * data.samples.size() < data.x.rows;
  if (mostly_unread || data.samples.remote()) return data;
  data.x = by_rows(data.x);
  data.y = by_rows(data.y);
  return data;
}

}  // namespace ncfast
