#include "kernels/nearest.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

template <class T>
constexpr T infinity = T(__builtin_inf());

template <class V>
NCFAST_INLINE V zero_if_missing(V x, V value) {
  return x == x ? value : V{};
}

// A distance, summed a feature at a time or a vector of features at a time.
template <Metric M, class V>
struct Distance {
  V sum{}, xx{}, ww{};

  NCFAST_INLINE void add(V x, V w) {
    if constexpr (M == Metric::euclidean) {
      const V difference = zero_if_missing(x, x - w);
      sum += difference * difference;
    } else if constexpr (M == Metric::manhattan) {
      sum += vabs(zero_if_missing(x, x - w));
    } else {
      const V known = zero_if_missing(x, x);
      sum -= known * w;
      xx += known * known;
      ww += zero_if_missing(x, w) * w;
    }
  }
  NCFAST_INLINE Distance over_lanes() const { return {lane_sum(sum), lane_sum(xx), lane_sum(ww)}; }
  NCFAST_INLINE V value(ScalarOf<V> missing_factor) const {
    if constexpr (M != Metric::cosine) return sum * missing_factor;
    const V lengths = vsqrt(xx) * vsqrt(ww);
    return larger(1 + (lengths > 0 ? sum / lengths : V{}), V{});
  }
};

template <Metric M>
using MetricTag = std::integral_constant<Metric, M>;

template <class Body>
NCFAST_INLINE void with_metric(Metric metric, Body body) {
  switch (metric) {
    case Metric::dot: return body(MetricTag<Metric::dot>{});
    case Metric::cosine: return body(MetricTag<Metric::cosine>{});
    case Metric::manhattan: return body(MetricTag<Metric::manhattan>{});
    default: return body(MetricTag<Metric::euclidean>{});
  }
}

template <class T>
NCFAST_INLINE Index count_present(const T* row, Index features) {
  int present = 0;
  for (Index j = 0; j < features; ++j) present += row[j] == row[j];
  return present;
}

template <class T>
void measure(View<const T> rows, bool has_missing, View<const T> prototypes, Metric metric,
             int* winner, T* distance) {
  with_metric(metric, [&](auto m) {
    for (Index i = 0; i < rows.rows; ++i) {
      const Index present = has_missing ? count_present(rows.row(i), rows.cols) : rows.cols;
      if (present == 0 || winner[i] < 0) {
        winner[i] = -1;
        distance[i] = 0;
        continue;
      }
      const T* w = prototypes.row(winner[i]);
      Distance<m(), Vec<T>> parts;
      for (Index j = 0; j < rows.cols; j += lanes<T>) parts.add(load(&rows(i, j)), load(w + j));
      distance[i] = parts.over_lanes().value(has_missing ? T(rows.cols) / T(present) : T(1))[0];
    }
  });
}

template <class T>
void add_rows(View<const T> rows, bool has_missing, const T* weights, const int* winner,
              const T* distance, const CellSums& shared_sums) {
  using V = Vec<double>;
  const CellSums sums = shared_sums;  // A copy cannot alias the sums.
  double total = 0;
  for (Index i = 0; i < rows.rows; ++i) {
    if (winner[i] < 0) continue;
    const double weight = weights ? weights[i] : 1;
    sums.weight[winner[i]] += weight;
    total += weight * distance[i];
    for (Index j = 0; j < rows.cols; j += lanes<double>) {
      const V x = __builtin_convertvector((load<T, lanes<double>>(&rows(i, j))), V);
      double* values = &sums.values(winner[i], j);
      store(values, load(values) + weight * zero_if_missing(x, x));
      if (!has_missing) continue;
      double* absent = &sums.absent(winner[i], j);
      store(absent, load(absent) + (x == x ? V{} : splat(weight)));
    }
  }
  *sums.distance += total;
}

// Calls `body(Constant<vectors>{}, first_prototype, place)` on groups of lines. `place(v, j)` is
// where feature j of the group's vector v lies.
template <int MostVectors, class T, class Body>
NCFAST_INLINE void for_line_groups(Interleaved<T> prototypes, Body body) {
  using S = std::remove_const_t<T>;
  const Index line_step = prototypes.features * line_size<S>;
  const Index lines = padded<S>(prototypes.count) / line_size<S>;
  for_tile_rows<MostVectors / vectors_per_line>(lines, [&](auto height, Index line) {
    T* group = prototypes.data + line * line_step;
    body(Constant<height() * vectors_per_line>{}, line * line_size<S>, [=](int v, Index j) {
      return group + v / vectors_per_line * line_step + j * line_size<S> +
             v % vectors_per_line * lanes<S>;
    });
  });
}

// The distances from a row to `Count` vectors of prototypes, whose cells `fetch(v, j)` gives.
template <Metric M, int Count, class T, class Fetch>
NCFAST_INLINE void measure_group(const T* row, Index features, T missing_factor, T* out,
                                 Fetch fetch) {
  Distance<M, Vec<T>> parts[Count];
  for (Index j = 0; j < features; ++j) {
    const Vec<T> x = splat(row[j]);
    NCFAST_UNROLL
    for (int v = 0; v < Count; ++v) parts[v].add(x, fetch(v, j));
  }
  NCFAST_UNROLL
  for (int v = 0; v < Count; ++v) store(out + v * lanes<T>, parts[v].value(missing_factor));
}

template <class T>
NCFAST_INLINE void bar_padding(T* out, Index count) {
  for (Index k = count / lanes<T> * lanes<T>; k < padded<T>(count); k += lanes<T>)
    store(out + k, first_lanes<T>(count - k) ? load(out + k) : splat(infinity<T>));
}

template <class T>
bool distances(Interleaved<const T> prototypes, Metric metric, const T* row, T* out) {
  const Index features = prototypes.features, present = count_present(row, features);
  if (present == 0) return false;
  with_metric(metric, [&](auto tag) {
    constexpr Metric m = tag();
    for_line_groups<(m == Metric::euclidean ? 8 : 4)>(
        prototypes, [&](auto vectors, Index first, auto place) {
          measure_group<m, vectors()>(row, features, T(features) / T(present), out + first,
                                      [&](int v, Index j) { return load(place(v, j)); });
        });
  });
  bar_padding(out, prototypes.count);
  return true;
}

template <class T>
void lengths(Interleaved<const double> prototypes, View<const double> rows, View<T> out) {
  using V = Vec<double>;
  constexpr Index line = line_size<double>;
  for_tile_rows<tile_rows(vectors_per_line)>(rows.rows, [&](auto height, Index first) {
    for (Index k = 0; k < prototypes.count; k += line) {
      const double* cells = prototypes.data + k * prototypes.features;
      Tile<double, height(), vectors_per_line> tile;
      tile.clear();
      for (Index j = 0; j < prototypes.features; ++j)
        tile.each([&](V& sum, int i, int lane) {
          const V difference = load(cells + j * line + lane) - rows(first + i, j);
          sum += difference * difference;
        });
      tile.each([&](V sum, int i, int lane) {
        store(&out(first + i, k + lane),
              __builtin_convertvector(vsqrt(sum), Vec<T, lanes<double>>));
      });
    }
  });
}

template <class T>
int least(const T* values, Index count) {
  using V = Vec<T>;
  V lowest = splat(infinity<T>), place = lowest;
  for (Index k = 0; k < count; k += lanes<T>) lowest = smaller(lowest, load(values + k));
  lowest = lane_min(lowest);
  const V tied = lowest + T(tie_slack) * vabs(lowest);
  for (Index k = (count - 1) / lanes<T> * lanes<T>; k >= 0; k -= lanes<T>)
    place = load(values + k) <= tied ? lane_numbers<V>() + T(k) : place;
  return vabs(lowest)[0] < infinity<T> ? int(lane_min(place)[0]) : -1;
}

template <class T>
bool move_all(Interleaved<T> prototypes, const T* row, T* values, Metric metric, const T* next) {
  const Index features = prototypes.features, present = count_present(next, features);
  const T missing_factor = T(features) / T(larger<Index>(present, 1));
  with_metric(metric, [&](auto tag) {
    constexpr Metric m = tag();
    for_line_groups<4>(prototypes, [&](auto vectors, Index first, auto place) {
      constexpr int count = vectors();
      Vec<T> rate[count], largest{};
      NCFAST_UNROLL
      for (int v = 0; v < count; ++v)
        largest = larger(largest, vabs(rate[v] = load(values + first + v * lanes<T>)));
      if (lane_max(largest)[0] == 0)
        return measure_group<m, count>(next, features, missing_factor, values + first,
                                       [&](int v, Index j) { return load(place(v, j)); });
      Vec<T> x{};
      measure_group<m, count>(next, features, missing_factor, values + first, [&](int v, Index j) {
        if (v == 0) x = splat(row[j]);  // Read once: a store might alias it.
        const Vec<T> w = load(place(v, j));
        const Vec<T> moved = w + rate[v] * zero_if_missing(x, x - w);
        store(place(v, j), moved);
        return moved;
      });
    });
  });
  bar_padding(values, prototypes.count);
  return present > 0;
}

template <class T>
double capped_sum(T* values, const T* caps, const T* weights, Index count) {
  constexpr int n = lanes<double>;
  Vec<double> sum{};
  for (Index k = 0; k < count; k += n) {
    const Vec<T, n> capped = smaller(load<T, n>(values + k), load<T, n>(caps + k));
    store(values + k, capped);
    sum += __builtin_convertvector(capped, Vec<double>) *
           __builtin_convertvector((load<T, n>(weights + k)), Vec<double>);
  }
  return lane_sum(sum)[0];
}

template <class T>
void plane_distances(const Plane<T>& shared_plane, Index from, T* out) {
  const Plane<T> plane = shared_plane;
  const T x = plane.x[from], y = plane.y[from];
  for (Index k = 0; k < padded<T>(plane.count); k += lanes<T>) {
    const Vec<T> across = vabs(load(plane.x + k) - x), down = vabs(load(plane.y + k) - y);
    const Vec<T> dx = smaller(across, plane.x_period - across);
    const Vec<T> dy = smaller(down, plane.y_period - down) * plane.y_unit;
    store(out + k, dx * dx + dy * dy);
  }
}

template <class T>
void neighborhood(T* values, Index count, bool bubble, T sigma, T height) {
  constexpr T negligible_exponent = sizeof(T) == 4 ? 20 : 40;
  const T spread = 2 * sigma * sigma, factor = -1 / spread;
  const T reach = bubble ? sigma * sigma : negligible_exponent * spread;
  for (Index k = 0; k < padded<T>(count); k += lanes<T>) {
    const Vec<T> squared = load(values + k);
    const Vec<T> inside = bubble ? splat(height) : height * vexp(factor * squared);
    store(values + k, squared <= reach ? inside : Vec<T>{});
  }
}

}  // namespace

template <class T>
template <Isa>
NearestKernels<T> NearestKernels<T>::build() {
  return {ncfast::measure<T>,    ncfast::add_rows<T>,        ncfast::distances<T>,
          ncfast::lengths<T>,    ncfast::least<T>,           ncfast::move_all<T>,
          ncfast::capped_sum<T>, ncfast::plane_distances<T>, ncfast::neighborhood<T>};
}

NCFAST_BUILD_KERNELS(NearestKernels);

}  // namespace ncfast
