#include "data/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <unordered_set>

#include "base/buffer.hpp"
#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/encoded.hpp"
#include "kernels/gather.hpp"

namespace ncfast {
namespace {

template <class T>
void fill_with_scaled_zeros(const Scaling& scaling, View<T> out) {
  for (Index j = 0; j < padded<T>(out.cols); ++j)
    out(0, j) = j < out.cols ? T(scaling.apply(0, j)) : T(0);
  for (Index i = 1; i < out.rows; ++i) std::copy_n(out.row(0), padded<T>(out.cols), out.row(i));
}

template <class T>
bool gather_sparse(const Table& table, Selection rows, const Scaling& scaling, View<T> out) {
  bool in_range = true;
  fill_with_scaled_zeros(scaling, out);
  for (Index i = 0; i < out.rows; ++i)
    for (Index k = table.row_starts[rows[i]]; k < table.row_starts[rows[i] + 1]; ++k) {
      const Index j = table.columns[k];
      const double scaled = scaling.apply(element_at(table.dtype, table.data, k), j);
      in_range &= std::abs(scaled) <= largest_value<T>;
      out(i, j) = T(scaled);
    }
  return in_range;
}

[[noreturn]] void refuse_cell(const Table& table, Index row, Index feature, Dtype computed,
                              const char* name) {
  const double value = raw_view(table).at(row, feature);
  const std::string place = join(" at row ", row, ", ", column_label(table, feature));
  if (std::isnan(value)) refuse(name, " contains NaN", place, "; drop or impute missing values");
  if (std::isinf(value)) refuse(name, " contains infinity", place);
  refuse(name, " contains ", value, place, ", too far from the other data to compute with in ",
         dtype_name(computed));
}

// Inlined, as one more copy of the arguments is a few percent of an online step.
template <class T>
[[gnu::always_inline]] inline bool gather_plain(const Table& table, const Selection& rows,
                                                const Scaling& scaling, const View<T>& out) {
  if (table.sparse()) return gather_sparse(table, rows, scaling, out);
  return kernels<GatherKernels<T>>().gather(
      {table.data, table.dtype, table.row_step, table.col_step, scaling.mean().data(),
       scaling.inverse_scale().data()},
      rows, out);
}

// Whether no cell of a scaled block lies where its column is clipped.
template <class T>
bool within_limits(const Encoder& encoder, const Scaling& scaling, View<const T> block) {
  constexpr Index tile = 256;
  for (Index first = 0; first < block.cols; first += tile) {
    const Index count = std::min(tile, block.cols - first);
    T low[tile] = {}, high[tile] = {};
    for (Index j = 0; j < count; ++j) {
      const Clip& clip = encoder.columns()[first + j].clip;
      low[j] = T(scaling.apply(clip.low, first + j));
      high[j] = T(scaling.apply(clip.high, first + j));
    }
    if (!kernels<GatherKernels<T>>().within(block.columns({first, count}), low, high)) return false;
  }
  return true;
}

// Rows start as scaled zeros, so a level costs one store however many there are.
template <class T>
bool gather_encoded(const Table& table, Selection rows, const Scaling& scaling, View<T> out,
                    const char* name) {
  const Encoder& encoder = *table.encoder;
  if (encoder.in_place() && gather_plain(table, rows, scaling, out) &&
      (!encoder.clips() || within_limits<T>(encoder, scaling, out)))
    return true;

  bool in_range = true;
  const auto encode = [&](Index i, Index feature, double cell) {
    if (std::isinf(cell)) refuse_cell(table, rows[i], feature, dtype_of<T>, name);
    const Index start = encoder.start(feature);
    encoder.columns()[feature].encode(cell, [&](Index k, double value) {
      const double scaled = scaling.apply(value, start + k);
      in_range &= std::abs(scaled) <= largest_value<T>;
      out(i, start + k) = T(scaled);
    });
  };
  fill_with_scaled_zeros(scaling, out);
  visit_dtype(table.dtype, table.data, [&](auto* cells) {
    for (Index j = 0; j < encoder.n_features(); ++j)
      for (Index i = 0; i < out.rows; ++i)
        encode(i, j,
               table.sparse() ? 0.0 : double(cells[rows[i] * table.row_step + j * table.col_step]));
  });
  for (Index i = 0; i < out.rows && table.sparse(); ++i)
    for (Index k = table.row_starts[rows[i]]; k < table.row_starts[rows[i] + 1]; ++k) {
      const Index feature = table.columns[k];
      for (Index j = encoder.start(feature); j < encoder.start(feature + 1); ++j)
        out(i, j) = T(scaling.apply(0, j));
      encode(i, feature, element_at(table.dtype, table.data, k));
    }
  return in_range;
}

}  // namespace

template <class T>
bool gather(const Table& table, Selection rows, const Scaling& scaling, View<T> out,
            Missing missing, const char* name) {
  if (rows.count == 0) return false;
  if (table.encoder ? gather_encoded(table, rows, scaling, out, name)
                    : gather_plain(table, rows, scaling, out))
    return false;

  const bool allowed = missing != Missing::refuse;
  bool any_missing = false;
  for (Index i = 0; i < out.rows; ++i) {
    // No branch for each cell: with missing values allowed, this runs on most blocks.
    int absent = 0, too_large = 0;
    for (Index j = 0; j < out.cols; ++j) {
      absent |= out(i, j) != out(i, j);
      too_large |= std::abs(out(i, j)) > T(largest_value<T>);
    }
    any_missing |= absent;
    if (!too_large && (allowed || !absent)) continue;
    for (Index j = 0; j < out.cols; ++j)
      if (std::isnan(out(i, j)) ? !allowed : std::abs(out(i, j)) > T(largest_value<T>))
        refuse_cell(table, rows[i], table.encoder ? table.encoder->feature_of(j) : j, dtype_of<T>,
                    name);
  }
  return any_missing;
}

template bool gather(const Table&, Selection, const Scaling&, View<float>, Missing, const char*);
template bool gather(const Table&, Selection, const Scaling&, View<double>, Missing, const char*);

std::string column_label(const Table& table, Index feature) {
  return table.names && feature < length(*table.names)
             ? join("column '", (*table.names)[feature], "'")
             : join("column ", feature);
}

// A sum over the cells that are not zero, so that their order does not matter.
std::uint64_t row_hash(const Table& view, Index row) {
  const Table table = raw_view(view);
  std::uint64_t hash = 0;
  const auto add = [&](Index col, double cell) {
    std::uint64_t bits = 1;
    if (!std::isnan(cell)) std::memcpy(&bits, &cell, sizeof bits);
    if (cell != 0) hash += Random(bits ^ Random(col).bits()).bits();
  };
  visit_dtype(table.dtype, table.data, [&](auto* cells) {
    if (table.sparse())
      for (Index k = table.row_starts[row]; k < table.row_starts[row + 1]; ++k)
        add(table.columns[k], double(cells[k]));
    else
      for (Index j = 0; j < table.cols; ++j)
        add(j, double(cells[row * table.row_step + j * table.col_step]));
  });
  return hash;
}

void prefetch(const Table& table, Selection rows) {
  if (table.sparse() || !rows.ids || rows.count == 0) return;
  const Index size = element_bytes(table.dtype);
  const Index cols = table.encoder ? table.encoder->n_features() : table.cols;
  const Index last = (std::min<Index>(cols, line_bytes / size) - 1) * table.col_step * size;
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
