// Reading rows as their cells that are not zero after encoding and scaling.
#pragma once

#include "data/moments.hpp"
#include "kernels/sparse.hpp"

namespace ncfast {

/// A sparse product costs about this many times as much for each cell as a dense one.
constexpr double sparse_cell_cost = 8;

/// About how many cells `gather_nonzeros` gives for a row, as a measure of its work.
double nonzeros_per_row(const Table& table, const Scaling& scaling);

/// Whether zeros are worth skipping: those of a sparse table, or the indicators of many levels.
inline bool stays_sparse(const Table& table, const Scaling& scaling) {
  return (table.sparse() || table.encoder) &&
         sparse_cell_cost * nonzeros_per_row(table, scaling) < double(table.cols);
}

/// The work of a product with these rows, as a share of that with dense ones.
inline double product_share(const Table& table, const Scaling& scaling) {
  return stays_sparse(table, scaling)
             ? sparse_cell_cost * nonzeros_per_row(table, scaling) / double(table.cols)
             : 1;
}

/// The share of each column's cells that is not zero after `scaling`, however they are stored.
std::vector<double> filled_shares(const Moments& moments, const Scaling& scaling);

/// What `gather` gives and refuses, without most of the zeros, in scratch memory. For a sparse
/// or an encoded table the work is in proportion to its stored cells and the centred columns.
template <class T>
SparseView<T> gather_nonzeros(const Table& table, Selection rows, const Scaling& scaling,
                              Workspace& scratch, Missing missing = Missing::refuse,
                              const char* name = "X");

}  // namespace ncfast
