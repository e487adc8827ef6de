#include "kernels/mixture.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

constexpr bool many_registers = tile_registers >= 24;

template <int N, class Body>
NCFAST_INLINE void repeat(Body body) {
  NCFAST_UNROLL
  for (int i = 0; i < N; ++i) body(i);
}

// Calls `body(Constant<vectors>{}, first_sample)` on strips of samples: whole tiles, then lines.
template <class T, class Body>
NCFAST_INLINE void for_strips(Index samples, Body body) {
  constexpr Index width = tile_lines * line_size<T>;
  Index i = 0;
  for (; i + width <= padded<T>(samples); i += width)
    body(Constant<tile_lines * vectors_per_line>{}, i);
  if constexpr (tile_lines > 1)
    for (; i < samples; i += line_size<T>) body(Constant<vectors_per_line>{}, i);
}

// The cap keeps a sample that is absurdly far from every component finite.
template <class T>
NCFAST_INLINE Vec<T> log_joint(T log_peak, Vec<T> squared_distance) {
  constexpr T farthest = T(sizeof(T) == 4 ? 1e36 : 1e280);
  return log_peak - T(0.5) * (squared_distance < farthest ? squared_distance : splat(farthest));
}

template <class T, bool HasMissing, int Rows, int Vectors>
NCFAST_INLINE void diagonal_joint_tile(const Components<T>& c, Index k, View<const T> x,
                                       View<T> joint) {
  Tile<T, Rows, Vectors> distance;
  distance.clear();
  for (Index j = 0; j < x.rows; ++j)
    distance.each([&](Vec<T>& sum, int row, int i) {
      const Vec<T> cells = load(&x(j, i));
      const Vec<T> white = cells * c.roots(k + row, j) - c.shifts(k + row, j);
      if constexpr (HasMissing)  // A missing value gives back its part of the normalising constant.
        sum += cells == cells ? white * white : splat(-c.log_widths(k + row, j));
      else
        sum += white * white;
    });
  distance.each([&](Vec<T> sum, int row, int i) {
    store(&joint(k + row, i), log_joint(c.log_peaks[k + row], sum));
  });
}

template <class T>
void diagonal_joint(const Components<T>& components, View<const T> x, bool has_missing,
                    View<T> joint) {
  const Components<T> c = components;
  for_strips<T>(x.cols, [&](auto vectors, Index i) {
    constexpr int width = vectors();
    const View<const T> strip = x.columns({i, 0});
    const View<T> out = joint.columns({i, 0});
    if (has_missing)
      for (Index k = 0; k < joint.rows; ++k)
        diagonal_joint_tile<T, true, 1, width>(c, k, strip, out);
    else
      for_tile_rows<(tile_registers / width >= 6 ? 4 : 2)>(joint.rows, [&](auto tall, Index k) {
        diagonal_joint_tile<T, false, tall(), width>(c, k, strip, out);
      });
  });
}

template <class T>
void dense_joint(const Components<T>& c, Index k, View<const T> x, T* joint) {
  const Index features = x.rows;
  const T *root = c.roots.row(k), *shift = c.shifts.row(k), log_peak = c.log_peaks[k];
  for_strips<T>(x.cols, [&](auto vectors, Index first) {
    constexpr int width = vectors();
    Vec<T> distance[width] = {};
    for_tile_rows<(tile_registers / width >= 6 ? 4 : 2)>(features, [&](auto tall, Index j) {
      Tile<T, tall(), width> white;
      white.each([&](Vec<T>& sum, int row, int) { sum = splat(-shift[j + row]); });
      white.add_product({root + j * features, features, 1}, x.data + first, x.stride, j + tall());
      white.each([&](Vec<T> sum, int, int i) { distance[i / lanes<T>] += sum * sum; });
    });
    repeat<width>(
        [&](int v) { store(joint + first + v * lanes<T>, log_joint(log_peak, distance[v])); });
  });
}

template <class T>
void share_out(View<T> joint, const T* weights, T* log_density) {
  using V = Vec<T>;
  // Smaller shares are dropped, since their products would be denormal.
  constexpr T negligible = sizeof(T) == 4 ? -60 : -600;
  for_strips<T>(joint.cols, [&](auto vectors, Index first) {
    constexpr int width = vectors();
    const auto cell = [&](Index k, int v) { return &joint(k, first + v * lanes<T>); };
    V top[width], total[width] = {};
    repeat<width>([&](int v) { top[v] = load(cell(0, v)); });
    for (Index k = 1; k < joint.rows; ++k)
      repeat<width>([&](int v) { top[v] = larger(top[v], load(cell(k, v))); });
    for (Index k = 0; k < joint.rows; ++k)
      repeat<width>([&](int v) {
        const V below = load(cell(k, v)) - top[v];
        const ExpParts<V> e = exp_parts(larger(below, splat(negligible)));
        const V ratio = below > negligible ? e.power * e.rest + e.power : V{};
        total[v] += ratio;
        store(cell(k, v), ratio);
      });
    repeat<width>([&](int v) {
      store(log_density + first + v * lanes<T>, top[v] + vlog(total[v]));
      total[v] = load(weights + first + v * lanes<T>) / total[v];
    });
    for (Index k = 0; k < joint.rows; ++k)
      repeat<width>([&](int v) { store(cell(k, v), load(cell(k, v)) * total[v]); });
  });
}

template <int N, int Distance, int Side>
struct Fold {
  static constexpr int lane(int i) { return (i & Distance ? N : 0) + (i & ~Distance) + Side; }
};

// out[i] becomes the sum of the lanes of v[i]. Folding vectors in pairs takes a third of the work
// of summing each alone. Whole vectors of `out` are written.
template <int Distance = 1, class V, int N>
NCFAST_INLINE void lane_sums(const V (&v)[N], ScalarOf<V>* out) {
  constexpr int n = lanes<ScalarOf<V>>;
  if constexpr (Distance == n) {
    repeat<N>([&](int i) { store(out + i * n, v[i]); });
  } else {
    V folded[(N + 1) / 2];
    repeat<(N + 1) / 2>([&](int i) {
      const V a = v[2 * i], b = v[smaller(2 * i + 1, N - 1)];
      folded[i] = shuffle<Fold<n, Distance, 0>>(a, b) + shuffle<Fold<n, Distance, Distance>>(a, b);
    });
    lane_sums<2 * Distance>(folded, out);
  }
}

template <class T>
NCFAST_INLINE T total_share(const T* shares, Index samples) {
  Vec<T> total{};
  for (Index i = 0; i < samples; i += lanes<T>) total += load(shares + i);
  return lane_sum(total)[0];
}

template <class T, bool HasMissing, int N>
NCFAST_INLINE void diagonal_moments_tile(const T* mean, const T* variance, View<const T> x,
                                         const T* shares, double* first, double* second) {
  using V = Vec<T>;
  V sums[2 * N] = {};
  for (Index i = 0; i < x.cols; i += lanes<T>) {
    const V share = load(shares + i);
    repeat<N>([&](int j) {
      const V d = load(&x(j, i)) - mean[j], weighted = share * d;
      if constexpr (HasMissing) {
        sums[j] += d == d ? weighted : V{};
        sums[N + j] += d == d ? weighted * d : share * variance[j];
      } else {
        sums[j] += weighted;
        sums[N + j] += weighted * d;
      }
    });
  }
  T totals[padded<T>(2 * N)];
  lane_sums(sums, totals);
  repeat<N>([&](int j) { first[j] += totals[j]; });
  repeat<N>([&](int j) { second[j] += totals[N + j]; });
}

template <class T, bool HasMissing>
void sweep_diagonal_moments(const Components<T>& c, View<const T> x, View<const T> shares,
                            View<double> moments) {
  // A few features stay in the first-level cache while the shares stream past them.
  for_tile_rows<(HasMissing       ? 2
                 : many_registers ? 8
                                  : 4)>(x.rows, [&](auto tall, Index j) {
    for (Index k = 0; k < shares.rows; ++k)
      diagonal_moments_tile<T, HasMissing, tall()>(&c.means(k, j), &c.variances(k, j),
                                                   x.slice({j, 0}), shares.row(k),
                                                   &moments(k, 1 + j), &moments(k, 1 + x.rows + j));
  });
}

template <class T>
void add_diagonal_moments(const Components<T>& c, View<const T> x, bool has_missing,
                          View<const T> shares, View<double> moments) {
  for (Index k = 0; k < shares.rows; ++k) moments(k, 0) += total_share(shares.row(k), x.cols);
  (has_missing ? sweep_diagonal_moments<T, true> : sweep_diagonal_moments<T, false>)(c, x, shares,
                                                                                     moments);
}

// Rows x Cols entries of the second moment, from (top, left). A tile on the diagonal needs only
// its upper triangle, and has room for the first moments.
template <class T, int Rows, int Cols, bool OnDiagonal>
NCFAST_INLINE void dense_moments_tile(const T* mean, View<const T> x, const T* shares, Index top,
                                      Index left, double* moments) {
  using V = Vec<T>;
  constexpr int count = OnDiagonal ? Rows * (Rows + 3) / 2 : Rows * Cols;
  const auto slot = [](int a, int b) {
    return OnDiagonal ? Rows + b * (b + 1) / 2 + a : a * Cols + b;
  };
  V sums[count] = {};
  for (Index i = 0; i < x.cols; i += lanes<T>) {
    const V share = load(shares + i);
    V weighted[Rows];
    repeat<Rows>([&](int a) {
      weighted[a] = share * (load(&x(top + a, i)) - mean[top + a]);
      if constexpr (OnDiagonal) sums[a] += weighted[a];
    });
    repeat<Cols>([&](int b) {
      const V d = load(&x(left + b, i)) - mean[left + b];
      repeat<Rows>([&](int a) {
        if (!OnDiagonal || a <= b) sums[slot(a, b)] += weighted[a] * d;
      });
    });
  }
  T totals[padded<T>(count)];
  lane_sums(sums, totals);
  double* second = moments + 1 + x.rows + top * x.rows + left;
  repeat<Rows>([&](int a) {
    if constexpr (OnDiagonal) moments[1 + top + a] += totals[a];
    repeat<Cols>([&](int b) {
      if (!OnDiagonal || a <= b) second[a * x.rows + b] += totals[slot(a, b)];
    });
  });
}

template <class T>
void add_dense_moments(const T* mean, View<const T> x, const T* shares, double* moments) {
  moments[0] += total_share(shares, x.cols);
  for_tile_rows<(many_registers ? 4 : 2)>(x.rows, [&](auto tall, Index top) {
    constexpr int rows = tall();
    dense_moments_tile<T, rows, rows, true>(mean, x, shares, top, top, moments);
    for_tile_rows<4>(
        x.rows,
        [&](auto wide, Index left) {
          dense_moments_tile<T, rows, wide(), false>(mean, x, shares, top, left, moments);
        },
        top + rows);
  });
}

}  // namespace

template <class T>
template <Isa>
MixtureKernels<T> MixtureKernels<T>::build() {
  return {ncfast::diagonal_joint<T>, ncfast::dense_joint<T>, ncfast::share_out<T>,
          ncfast::add_diagonal_moments<T>, ncfast::add_dense_moments<T>};
}

NCFAST_BUILD_KERNELS(MixtureKernels);

}  // namespace ncfast
