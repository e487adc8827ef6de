// Tables that lie by columns, as data frames do, are slow to shuffle: each cell of a row is a cache
// miss of its own. A copy by rows changes no value and no type.
#pragma once

#include <ncfast/dataset.hpp>

namespace ncfast {

/// No fit copies a table that is larger than this.
constexpr Index most_copied_bytes = 64 << 20;

/// `data`, with copies of the tables that gain from one, unless they are large.
Dataset ready_to_shuffle(Dataset data);

/// The listed `rows` as a table of their own, of the same type and storage.
Table copy_rows(const Table& table, Selection rows);

}  // namespace ncfast
