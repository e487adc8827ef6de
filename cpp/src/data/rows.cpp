#include "data/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_set>

#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "kernels/gather.hpp"

namespace ncfast {
namespace {

template <class T>
bool gather_sparse(const Table& table, Selection rows, const Scaling& scaling, View<T> out) {
  bool in_range = true;
  for (Index j = 0; j < padded<T>(out.cols); ++j)
    out(0, j) = j < out.cols ? T(scaling.apply(0, j)) : T(0);
  for (Index i = 1; i < out.rows; ++i) std::copy_n(out.row(0), padded<T>(out.cols), out.row(i));
  for (Index i = 0; i < out.rows; ++i)
    for (Index k = table.row_starts[rows[i]]; k < table.row_starts[rows[i] + 1]; ++k) {
      const Index j = table.columns[k];
      const double scaled = scaling.apply(element_at(table.dtype, table.data, k), j);
      in_range &= std::abs(scaled) <= largest_value<T>;
      out(i, j) = T(scaled);
    }
  return in_range;
}

[[noreturn]] void refuse_cell(const Table& table, Index row, Index col, Dtype computed,
                              const char* name) {
  const double value = table.at(row, col);
  const std::string place = join(" at row ", row, ", column ", col);
  if (std::isnan(value)) refuse(name, " contains NaN", place, "; drop or impute missing values");
  if (std::isinf(value)) refuse(name, " contains infinity", place);
  refuse(name, " contains ", value, place, ", too far from the other data to compute with in ",
         dtype_name(computed));
}

}  // namespace

template <class T>
bool gather(const Table& table, Selection rows, const Scaling& scaling, View<T> out,
            Missing missing, const char* name) {
  if (rows.count == 0) return false;
  const DenseSource dense{table.data,     table.dtype,           table.row_step,
                          table.col_step, scaling.mean().data(), scaling.inverse_scale().data()};
  if (table.sparse() ? gather_sparse(table, rows, scaling, out)
                     : kernels<GatherKernels<T>>().gather(dense, rows, out))
    return false;

  const bool gaps_allowed = missing == Missing::allow;
  bool has_gaps = false;
  for (Index i = 0; i < out.rows; ++i) {
    // No branch for each cell: with gaps allowed, this runs on most blocks.
    int gaps = 0, too_large = 0;
    for (Index j = 0; j < out.cols; ++j) {
      gaps |= out(i, j) != out(i, j);
      too_large |= std::abs(out(i, j)) > T(largest_value<T>);
    }
    has_gaps |= gaps;
    if (!too_large && (gaps_allowed || !gaps)) continue;
    for (Index j = 0; j < out.cols; ++j)
      if (std::isnan(out(i, j)) ? !gaps_allowed : std::abs(out(i, j)) > T(largest_value<T>))
        refuse_cell(table, rows[i], j, dtype_of<T>, name);
  }
  return has_gaps;
}

template bool gather(const Table&, Selection, const Scaling&, View<float>, Missing, const char*);
template bool gather(const Table&, Selection, const Scaling&, View<double>, Missing, const char*);

void prefetch(const Table& table, Selection rows) {
  if (table.sparse() || !rows.ids || rows.count == 0) return;
  const Index size = element_bytes(table.dtype);
  const Index last = (std::min<Index>(table.cols, line_bytes / size) - 1) * table.col_step * size;
  for (Index i = 0; i < rows.count; ++i) {
    const char* row = static_cast<const char*>(table.data) + rows[i] * table.row_step * size;
    __builtin_prefetch(row);
    __builtin_prefetch(row + last);
  }
}

double summed_weight(const Samples& samples, Selection rows) {
  if (!samples.weighted()) return double(rows.count);
  double sum = 0;
  for (Index i = 0; i < rows.count; ++i) sum += samples.weight(rows[i]);
  return sum;
}

RowIds list_rows(const Samples& samples) {
  const Selection all = samples.rows();
  RowIds rows(all.count);
  for (Index i = 0; i < all.count; ++i) rows[i] = RowId(all[i]);
  return rows;
}

std::vector<Index> draw_places(Index count, Index most, Random& random) {
  std::vector<Index> places(std::min(count, most));
  std::iota(places.begin(), places.end(), 0);
  if (count <= most) return places;
  std::unordered_set<Index> drawn(2 * most);  // Floyd's algorithm.
  for (Index last = count - most; last < count; ++last)
    if (!drawn.insert(random.below(last + 1)).second) drawn.insert(last);
  places.assign(drawn.begin(), drawn.end());
  std::sort(places.begin(), places.end());
  return places;
}

RowIds draw_rows(const Samples& samples, Index most, Random& random) {
  const Selection all = samples.rows();
  RowIds rows;
  for (const Index place : draw_places(all.count, most, random)) rows.push_back(RowId(all[place]));
  return rows;
}

void require_listable(Index rows) {
  constexpr Index most = std::numeric_limits<RowId>::max();
  require(rows <= most, "one call takes at most ", most, " rows in one process; got ", rows,
          ". Use partial_fit, or a Dask array");
}

void require_cells(const Table& table, const char* name) {
  require(table.rows > 0 && table.cols > 0, name, " has shape (", table.rows, ", ", table.cols,
          "), but needs at least one row and one column");
}

void require_targets(const Table& targets, Index rows, const char* name) {
  require(targets.rows == rows, "found inconsistent numbers of samples: ", name, " has ",
          targets.rows, " rows, but the inputs have ", rows);
  require_cells(targets, name);
}

}  // namespace ncfast
