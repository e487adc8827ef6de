#include "data/by_rows.hpp"

#include <cstdlib>
#include <cstring>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "data/encoded.hpp"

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

Table copy_rows(const Table& table, Selection rows) {
  struct Cells {
    std::string bytes;
    std::vector<std::int64_t> starts{0};
    std::vector<std::int32_t> columns;
    std::shared_ptr<const void> source;  // It may keep an encoder alive.
  };
  const auto cells = std::make_shared<Cells>();
  const Index size = element_bytes(table.dtype), cols = raw_view(table).cols;
  const char* from = static_cast<const char*>(table.data);
  for (Index i = 0; i < rows.count && table.sparse(); ++i) {
    const Index first = table.row_starts[rows[i]], count = table.row_starts[rows[i] + 1] - first;
    cells->bytes.append(from + first * size, count * size);
    cells->columns.insert(cells->columns.end(), table.columns + first,
                          table.columns + first + count);
    cells->starts.push_back(length(cells->columns));
  }
  if (!table.sparse()) {
    cells->bytes.resize(rows.count * cols * size);
    for (Index i = 0; i < rows.count; ++i)
      for (Index j = 0; j < cols; ++j)
        std::memcpy(&cells->bytes[(i * cols + j) * size],
                    from + (rows[i] * table.row_step + j * table.col_step) * size, size);
  }
  Table copy = table;
  cells->source = table.owner;
  copy.owner = cells;
  copy.data = cells->bytes.data();
  copy.rows = rows.count;
  copy.row_step = cols;
  copy.col_step = 1;
  if (table.sparse()) {
    copy.row_starts = cells->starts.data();
    copy.columns = cells->columns.data();
  }
  return copy;
}

Dataset ready_to_shuffle(Dataset data) {
  const bool mostly_unread = 4 * data.samples.size() < data.x.rows;
  if (mostly_unread || data.samples.remote()) return data;
  data.x = by_rows(data.x);
  data.y = by_rows(data.y);
  return data;
}

}  // namespace ncfast
