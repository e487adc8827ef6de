#include "kernels/gather.hpp"

#include "base/dtypes.hpp"
#include "kernels/isa/math.hpp"

namespace ncfast {
namespace {

constexpr int n = lanes<double>;
using Doubles = Vec<double>;

template <class S>
NCFAST_INLINE Doubles load_doubles(const S* from) {
  if constexpr (std::is_floating_point_v<S> || std::is_same_v<S, std::int64_t>) {
    return __builtin_convertvector((load<S, n>(from)), Doubles);
  } else {
    Vec<std::int32_t, n> wide;  // GCC widens small integers well only from a loop.
    NCFAST_UNROLL
    for (int i = 0; i < n; ++i) wide[i] = from[i];
    return __builtin_convertvector(wide, Doubles);
  }
}

template <class S>
constexpr bool is_common = std::is_floating_point_v<S> || std::is_same_v<S, std::uint8_t> ||
                           std::is_same_v<S, std::int64_t>;

// Scales vectors, and keeps the largest magnitude as an integer, in which order NaN comes last.
template <class T>
struct Scaler {
  Mask<double> largest{};

  template <class Factor>
  NCFAST_INLINE Doubles operator()(Doubles raw, Factor mean, Factor inverse_scale) {
    const Doubles scaled = (raw - mean) * inverse_scale;
    largest = larger(largest, Mask<double>(vabs(scaled)));
    return scaled;
  }
  bool in_range() const { return Doubles(lane_max(largest))[0] <= largest_value<T>; }
};

template <class T>
NCFAST_INLINE void store_doubles(T* to, Doubles values) {
  store(to, __builtin_convertvector(values, Vec<T, n>));
}

// Contiguous rows of at least one vector. The last vector overlaps the one before it.
template <class S, class T>
bool gather_along_rows(const S* data, const DenseSource source, Selection rows, View<T> out) {
  constexpr Index lookahead = 4;
  Scaler<T> scaler;
  for (Index i = 0; i < out.rows; ++i) {
    const S* row = data + rows[i] * source.row_step;
    const S* coming = data + rows[smaller(i + lookahead, out.rows - 1)] * source.row_step;
    const auto convert = [&](Index j) {
      __builtin_prefetch(coming + j);
      store_doubles(&out(i, j), scaler(load_doubles(row + j), load(source.mean + j),
                                       load(source.inverse_scale + j)));
    };
    for (Index j = 0; j < out.cols - n; j += n) convert(j);
    convert(out.cols - n);
  }
  return scaler.in_range();
}

// Contiguous columns, as data frames have, and at least a vector of consecutive rows.
template <class S, class T>
bool gather_along_columns(const S* data, const DenseSource source, Index first_row, View<T> out) {
  Scaler<T> scaler;
  for (Index j = 0; j < out.cols; j += n)
    for (Index next = 0; next < out.rows; next += n) {
      const Index i = smaller(next, out.rows - n);
      Doubles square[n];
      NCFAST_UNROLL
      for (int k = 0; k < n; ++k) {
        square[k] = Doubles{};
        if (j + k >= out.cols) continue;
        const S* cells = data + (j + k) * source.col_step + first_row + i;
        __builtin_prefetch(cells + out.rows);
        square[k] = scaler(load_doubles(cells), source.mean[j + k], source.inverse_scale[j + k]);
      }
      transpose_square(square);
      NCFAST_UNROLL
      for (int k = 0; k < n; ++k) store_doubles(&out(i + k, j), square[k]);
    }
  return scaler.in_range();
}

// Listed rows of a table that lies by columns, at least a vector wide.
template <class S, class T>
bool gather_across_columns(const S* data, const DenseSource source, Selection rows, View<T> out) {
  Scaler<T> scaler;
  for (Index next = 0; next < out.cols; next += n) {
    const Index j = smaller(next, out.cols - n);
    const Doubles mean = load(source.mean + j), inverse_scale = load(source.inverse_scale + j);
    for (Index i = 0; i < out.rows; ++i) {
      const S* first = data + rows[i] * source.row_step + j * source.col_step;
      Vec<S, n> cells;
      NCFAST_UNROLL
      for (int k = 0; k < n; ++k) cells[k] = first[k * source.col_step];
      store_doubles(&out(i, j),
                    scaler(__builtin_convertvector(cells, Doubles), mean, inverse_scale));
    }
  }
  return scaler.in_range();
}

template <class S, class T>
bool gather_cells(const S* data, const DenseSource source, Selection rows, View<T> out) {
  bool in_range = true;
  for (Index i = 0; i < out.rows; ++i) {
    const S* row = data + rows[i] * source.row_step;
    for (Index j = 0; j < out.cols; ++j) {
      const double scaled =
          (double(row[j * source.col_step]) - source.mean[j]) * source.inverse_scale[j];
      in_range &= __builtin_fabs(scaled) <= largest_value<T>;
      out(i, j) = T(scaled);
    }
  }
  return in_range;
}

// Contiguous rows shorter than a vector. Their loads run on into cells that follow, which is safe
// up to the end of the last row that is asked for; a row too near that end is copied first.
template <class S, class T>
bool gather_short_rows(const S* data, const DenseSource source, Selection rows, View<T> out) {
  Doubles mean{}, inverse_scale{};
  for (Index j = 0; j < out.cols; ++j) {
    mean[j] = source.mean[j];
    inverse_scale[j] = source.inverse_scale[j];
  }
  Index last = rows[out.rows - 1];
  if (rows.ids)
    for (Index i = 0; i < out.rows; ++i) last = larger(last, rows[i]);
  const Index last_whole_load = last * source.row_step + out.cols - n;
  const Mask<double> own = first_lanes<double>(out.cols);
  Scaler<T> scaler;
  S spare[n] = {};
  for (Index i = 0; i < out.rows; ++i) {
    const Index start = rows[i] * source.row_step;
    const S* row = data + start;
    if (start > last_whole_load) {
      for (Index j = 0; j < out.cols; ++j) spare[j] = row[j];
      row = spare;
    }
    store_doubles(out.row(i), scaler(own ? load_doubles(row) : Doubles{}, mean, inverse_scale));
  }
  return scaler.in_range();
}

template <class T>
bool gather(const DenseSource& source, Selection rows, View<T> out) {
  const Index width = padded<T>(out.cols);
  if (width != out.cols)
    for_vectors(out.columns({width - line_size<T>, 1}),
                [&](Index i, Index j) { store(&out(i, width - line_size<T> + j), Vec<T>{}); });
  return visit_dtype(source.dtype, source.data, [&](auto* data) {
    if constexpr (is_common<std::decay_t<decltype(*data)>>) {
      if (source.col_step == 1 && out.cols >= n) return gather_along_rows(data, source, rows, out);
      if (source.col_step == 1 && source.row_step > 0 && out.cols > 1 && out.rows >= n)
        return gather_short_rows(data, source, rows, out);
      if (source.row_step == 1 && !rows.ids && out.rows >= n)
        return gather_along_columns(data, source, rows.first, out);
      if (out.cols >= n) return gather_across_columns(data, source, rows, out);
    }
    return gather_cells(data, source, rows, out);
  });
}

template <class T>
bool within(View<const T> block, const T* low, const T* high) {
  Vec<T> excess{};
  for (Index i = 0; i < block.rows; ++i)
    for (Index j = 0; j < block.cols; j += lanes<T>) {
      const Vec<T> x = load(&block(i, j));
      excess = larger(excess, larger(load(low + j) - x, x - load(high + j)));
    }
  return lane_max(excess)[0] <= 0;
}

template <class T>
void add_moments(View<const T> block, const T* origin, const T* weights, View<T> sums,
                 View<T> ends) {
  using V = Vec<T>;
  for (Index j = 0; j < block.cols; j += lanes<T>) {
    const V centre = load(origin + j);
    V total{}, first{}, second{}, zeros{}, low = load(&ends(0, j)), high = load(&ends(1, j));
    for (Index i = 0; i < block.rows; ++i) {
      const V cells = load(&block(i, j));
      const V x = cells == cells ? cells - centre : V{};
      const V weight = cells == cells ? splat(weights ? weights[i] : T(1)) : V{};
      total += weight;
      first += weight * x;
      second += weight * x * x;
      zeros += cells == 0 ? weight : V{};
      low = cells < low ? cells : low;
      high = cells > high ? cells : high;
    }
    store(&sums(0, j), load(&sums(0, j)) + total);
    store(&sums(1, j), load(&sums(1, j)) + first);
    store(&sums(2, j), load(&sums(2, j)) + second);
    store(&sums(3, j), load(&sums(3, j)) + zeros);
    store(&ends(0, j), low);
    store(&ends(1, j), high);
  }
}

}  // namespace

template <class T>
template <Isa>
GatherKernels<T> GatherKernels<T>::build() {
  return {ncfast::gather<T>, ncfast::within<T>, ncfast::add_moments<T>};
}

NCFAST_BUILD_KERNELS(GatherKernels);

}  // namespace ncfast
