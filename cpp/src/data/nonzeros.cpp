#include "data/nonzeros.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/dtypes.hpp"
#include "kernels/gather.hpp"

namespace ncfast {
namespace {

template <class T>
struct GrowingRows {
  Index* starts;
  std::int32_t* columns;
  T* values;

  GrowingRows(Index rows, Index most_cells, Workspace& scratch)
      : starts(scratch.take<Index>(rows + 1)),
        columns(scratch.take<std::int32_t>(most_cells)),
        values(scratch.take<T>(most_cells)) {
    starts[0] = 0;
  }
  SparseView<T> view(Index rows, Index cols) const { return {starts, columns, values, rows, cols}; }
};

// The rows are read twice, as room for all the cells of a wide block would be far too much.
template <class T>
SparseView<T> compress_dense_rows(const Table& table, Selection rows, const Scaling& scaling,
                                  Workspace& scratch, Missing missing, const char* name) {
  const View<T> row = scratch.matrix<T>(1, table.cols);
  const auto read = [&](Index i) {
    gather(table, rows.slice({i, 1}), scaling, row, missing, name);
  };
  Index cells = 0;
  for (Index i = 0; i < rows.count; ++i) {
    read(i);
    cells += std::count_if(row.data, row.data + row.cols, [](T cell) { return cell != 0; });
  }
  GrowingRows<T> out(rows.count, cells + 1, scratch);
  for (Index i = 0, end = 0; i < rows.count; out.starts[++i] = end) {
    read(i);
    for (Index j = 0; j < row.cols; ++j) {
      out.columns[end] = std::int32_t(j);
      out.values[end] = row(0, j);
      end += row(0, j) != 0 && end < cells;
    }
  }
  return out.view(rows.count, table.cols);
}

// What a row with no stored cells becomes, by ascending column.
template <class T>
SparseView<T> scaled_zeros(const Table& table, const Scaling& scaling, Workspace& scratch) {
  const std::vector<Index> none, &centred = scaling.centred();
  const std::vector<Index>& filled =
      table.encoder && table.sparse() ? table.encoder->filled_by_zeros() : none;
  GrowingRows<T> out(1, length(centred) + length(filled), scratch);
  out.starts[1] =
      std::set_union(centred.begin(), centred.end(), filled.begin(), filled.end(), out.columns) -
      out.columns;
  for (Index k = 0; k < out.starts[1]; ++k) {
    const Index j = out.columns[k];
    double cell = 0;
    if (std::binary_search(filled.begin(), filled.end(), j)) {
      const Index feature = table.encoder->feature_of(j), own = j - table.encoder->start(feature);
      table.encoder->columns()[feature].encode(
          0, [&](Index at, double value) { cell = at == own ? value : cell; });
    }
    out.values[k] = T(scaling.apply(cell, j));
  }
  return out.view(1, table.cols);
}

// Each row starts as a row of zeros would, and its stored cells replace those or add to them.
template <class T, class S>
SparseView<T> scale_stored_cells(const Table& table, const S* cells, Selection rows,
                                 const Scaling& scaling, Workspace& scratch, bool& finite) {
  const Encoder* const encoder = table.encoder;
  const SparseView<T> zeros = scaled_zeros<T>(table, scaling, scratch);
  const Index fixed = zeros.starts[1];
  const auto for_stored = [&](Index row, auto visit) {
    if (!table.sparse()) {
      for (Index j = 0; j < encoder->n_features(); ++j)
        visit(j, cells[row * table.row_step + j * table.col_step]);
      return;
    }
    for (Index k = table.row_starts[row], last = table.row_starts[row + 1]; k < last; ++k)
      visit(table.columns[k], cells[k]);
  };
  Index most = rows.count * fixed;
  for (Index i = 0; i < rows.count; ++i) {
    if (encoder && !(encoder->in_place() && table.sparse())) {
      for_stored(rows[i], [&](Index feature, S) {
        const Column& column = encoder->columns()[feature];
        most += 1 + column.bins() + column.flags_missing;
      });
      continue;
    }
    const Index first = table.row_starts[rows[i]], last = table.row_starts[rows[i] + 1];
    most += last - first;
    for (Index k = first; k < last; k += line_size<std::int32_t>) {
      __builtin_prefetch(table.columns + k);
      __builtin_prefetch(cells + k);
    }
  }

  GrowingRows<T> out(rows.count, most, scratch);
  const double* const inverse_scale = scaling.inverse_scale().data();
  Index end = 0;
  for (Index i = 0; i < rows.count; out.starts[++i] = end) {
    T* const own = out.values + end;
    std::copy_n(zeros.columns, fixed, out.columns + end);
    std::copy_n(zeros.values, fixed, own);
    end += fixed;
    const auto place_of = [&](Index j) {
      return std::lower_bound(zeros.columns, zeros.columns + fixed, j) - zeros.columns;
    };
    const auto put = [&](Index j, double cell) {
      if (const Index place = place_of(j); place < fixed && zeros.columns[place] == j) {
        own[place] = T(scaling.apply(cell, j));
      } else {
        out.columns[end] = std::int32_t(j);
        out.values[end++] = T(cell * inverse_scale[j]);
      }
    };
    if (encoder) {
      for_stored(rows[i], [&](Index feature, S cell) {
        const Index start = encoder->start(feature);
        for (Index place = place_of(start);
             place < fixed && zeros.columns[place] < encoder->start(feature + 1); ++place)
          own[place] = T(scaling.apply(0, zeros.columns[place]));
        finite &= !std::isinf(double(cell));
        encoder->columns()[feature].encode(double(cell),
                                           [&](Index at, double value) { put(start + at, value); });
      });
    } else if (fixed > 0) {
      for_stored(rows[i], [&](Index j, S cell) { put(j, double(cell)); });
    } else {
      const Index first = table.row_starts[rows[i]], count = table.row_starts[rows[i] + 1] - first;
      const std::int32_t* const columns = table.columns + first;
      std::copy_n(columns, count, out.columns + end);
      for (Index k = 0; k < count; ++k)
        own[k] = T(double(cells[first + k]) * inverse_scale[columns[k]]);
      end += count;
    }
  }
  return out.view(rows.count, table.cols);
}

}  // namespace

double nonzeros_per_row(const Table& table, const Scaling& scaling) {
  if (!table.sparse()) {
    if (!table.encoder) return double(table.cols);
    // Encoding a cell costs as much again as its product.
    return 2 * double(std::max(table.encoder->n_features(), length(scaling.centred())));
  }
  const double stored = double(table.row_starts[table.rows] - table.row_starts[0]);
  return stored / double(std::max<Index>(table.rows, 1)) + double(scaling.centred().size());
}

std::vector<double> filled_shares(const Moments& moments, const Scaling& scaling) {
  std::vector<double> shares(scaling.size(), 1.0);
  for (Index j = 0; j < scaling.size(); ++j)
    if (scaling.mean()[j] == 0 && moments.weight[j] > 0)
      shares[j] = std::max(0.0, 1 - moments.zeros[j] / moments.weight[j]);
  return shares;
}

template <class T>
SparseView<T> gather_nonzeros(const Table& table, Selection rows, const Scaling& scaling,
                              Workspace& scratch, Missing missing, const char* name) {
  if (!table.sparse() && !table.encoder)
    return compress_dense_rows<T>(table, rows, scaling, scratch, missing, name);
  bool finite = true;
  const SparseView<T> block = visit_dtype(table.dtype, table.data, [&](auto* cells) {
    return scale_stored_cells<T>(table, cells, rows, scaling, scratch, finite);
  });
  const T *const first = block.values, *const last = first + block.starts[rows.count];
  const bool refused =
      !finite ||
      (missing == Missing::refuse
           ? std::any_of(first, last,
                         [](T value) { return !(std::abs(value) <= T(largest_value<T>)); })
           : std::any_of(first, last,
                         [](T value) { return std::abs(value) > T(largest_value<T>); }));
  // The dense reading has the words for what is wrong.
  if (refused) compress_dense_rows<T>(table, rows, scaling, scratch, missing, name);
  return block;
}

template SparseView<float> gather_nonzeros(const Table&, Selection, const Scaling&, Workspace&,
                                           Missing, const char*);
template SparseView<double> gather_nonzeros(const Table&, Selection, const Scaling&, Workspace&,
                                            Missing, const char*);

}  // namespace ncfast
