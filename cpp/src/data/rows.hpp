// The one way in which algorithms read the user's rows: a block at a time, scaled and checked.
#pragma once

#include <ncfast/dataset.hpp>
#include <ncfast/encoder.hpp>
#include <ncfast/scaling.hpp>
#include <ncfast/workspace.hpp>
#include <vector>

#include "base/random.hpp"

namespace ncfast {

/// Fills the padded `out` with the encoded and scaled `rows` of `table`, and its padding with
/// zeros. Returns whether a cell is NaN. Throws, naming the table and the cell, on infinity, on a
/// value too large for `T`, and on NaN unless that is allowed.
template <class T>
bool gather(const Table& table, Selection rows, const Scaling& scaling, View<T> out,
            Missing missing = Missing::refuse, const char* name = "X");

/// The same, into scratch memory.
template <class T>
View<T> gather(const Table& table, Selection rows, const Scaling& scaling, Workspace& scratch,
               Missing missing = Missing::refuse, const char* name = "X") {
  const View<T> block = scratch.matrix<T>(rows.count, table.cols);
  gather(table, rows, scaling, block, missing, name);
  return block;
}

/// "column 3", or "column 'age'" if the table's raw columns have names.
std::string column_label(const Table& table, Index feature);

/// Equal for rows with equal cells, whatever their type and storage. 0 if there is no table.
std::uint64_t row_hash(const Table& table, Index row);

/// Starts to load the beginnings of rows that `gather` will soon read in a random order.
void prefetch(const Table& table, Selection rows);

/// The weights of `rows`; null if all samples weigh 1.
template <class T>
const T* gather_weights(const Samples& samples, Selection rows, Workspace& scratch) {
  if (!samples.weighted()) return nullptr;
  T* weights = scratch.take<T>(rows.count);
  for (Index i = 0; i < rows.count; ++i) weights[i] = T(samples.weight(rows[i]));
  return weights;
}

double summed_weight(const Samples& samples, Selection rows);

/// The table rows of all samples, in order.
RowIds list_rows(const Samples& samples);

/// Up to `most` different numbers below `count`, ascending, each as likely as any other. Takes time
/// and memory in proportion to `most`, so that a start can be chosen without reading all the data.
std::vector<Index> draw_places(Index count, Index most, Random& random);

/// The table rows of the samples at such places.
RowIds draw_rows(const Samples& samples, Index most, Random& random);

/// Throws unless each of so many rows has a `RowId`.
void require_listable(Index rows);

/// Throws unless `table` has rows and columns.
void require_cells(const Table& table, const char* name);

/// Throws unless `targets` has one row for each of `rows` samples.
void require_targets(const Table& targets, Index rows, const char* name);

}  // namespace ncfast
