// Rows lie across the lanes, so the arg-min needs no shuffle.
#include "kernels/screen.hpp"

#include <limits>

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"
#include "kernels/nearest.hpp"

namespace ncfast {
namespace {

using Int = std::int32_t;

template <class T>
using Limits = std::numeric_limits<T>;
template <class T>
constexpr T highest = Limits<T>::has_infinity ? Limits<T>::infinity() : Limits<T>::max();
template <class T>
constexpr T epsilon = Limits<T>::epsilon();
template <class T>
constexpr T least_normal = Limits<T>::min();

constexpr int panel_vectors = 3;
constexpr int tile_height = tile_registers / panel_vectors;
static_assert(screen_group % tile_height == 0);

// The two least of a stream of vectors, lane by lane, and the tag that came with the least.
template <class S>
struct NearestTwo {
  Vec<S> first = splat(highest<S>), second = splat(highest<S>), tag{};

  NCFAST_INLINE void add(Vec<S> value, S value_tag) {
    tag = value < first ? splat(value_tag) : tag;
    second = smaller(second, larger(first, value));
    first = smaller(first, value);
  }
};

// Finds the two least scores, and as the tag the winner. `score(tile, k)` fills a tile for the
// prototypes from k on. Only the least score of each half tile, and of each place within the
// halves, is kept: the runner-up differs from the winner in one or the other.
template <class S, int Vectors, class Score>
NCFAST_INLINE void rank(Index prototypes, NearestTwo<S> (&nearest)[Vectors], Score score) {
  constexpr int half = tile_height / 2;
  Tile<S, half, Vectors> least_at;
  least_at.each([](Vec<S>& least, int, int) { least = splat(highest<S>); });
  for (Index k = 0; k < prototypes; k += tile_height) {
    Tile<S, tile_height, Vectors> scores;
    score(scores, k);
    NCFAST_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Vec<S> upper = scores.sums[0][v], lower = scores.sums[half][v];
      NCFAST_UNROLL
      for (int i = 0; i < half; ++i) {
        const Vec<S> above = scores.sums[i][v], below = scores.sums[half + i][v];
        if (i > 0) upper = smaller(upper, above);
        if (i > 0) lower = smaller(lower, below);
        least_at.sums[i][v] = smaller(least_at.sums[i][v], smaller(above, below));
      }
      nearest[v].add(upper, S(k));
      nearest[v].add(lower, S(k + half));
    }
  }
  for (int v = 0; v < Vectors; ++v) {
    NearestTwo<S> places;
    for (int i = 0; i < half; ++i) places.add(least_at.sums[i][v], S(i));
    nearest[v].second = smaller(nearest[v].second, places.second);
    nearest[v].tag += places.tag;
  }
}

// Some listed rows, with a feature in each row of the views.
template <class T>
struct Panel {
  View<T> negated;  ///< -x, and zero where x is missing.
  View<T> missing;  ///< -1 where x is missing, if the job has `half_squares`.
};

template <class T>
[[gnu::noinline]] Panel<T> lay_across_lanes(const Screen<T>& shared_job, Index first, Index width) {
  constexpr int n = lanes<T>;
  const Screen<T> job = shared_job;  // A copy cannot alias the panel.
  const Index depth = padded<T>(job.rows.cols);
  const Panel<T> panel{{job.panel, depth, width, width},
                       {job.panel + depth * width, depth, width, width}};
  for (Index lane = 0; lane < width; lane += n)
    for (Index j = 0; j < job.rows.cols; j += n) {
      Vec<T> square[n];
      NCFAST_UNROLL
      for (int i = 0; i < n; ++i)
        square[i] = load(&job.rows(job.listed[smaller(first + lane + i, job.count - 1)], j));
      transpose_square(square);
      NCFAST_UNROLL
      for (int i = 0; i < n; ++i) {
        const Mask<T> known = square[i] == square[i];
        store(&panel.negated(j + i, lane), known ? -square[i] : Vec<T>{});
        if (job.half_squares) store(&panel.missing(j + i, lane), known ? Vec<T>{} : splat(T(-1)));
      }
    }
  return panel;
}

// Names the winners of a vector of rows whose lead exceeds `error`, and returns how many stay open.
// The vectors are in a unit of length that is `unit` of the job's. As |x - w|^2 = |x|^2 + 2 score,
// the runner-up's score less the errors of both terms gives the clearance.
template <class T, class V>
NCFAST_INLINE Index decide(const Screen<T>& job, Index first, V winner, V best, V second, V error,
                           V squared_length, T unit) {
  using S = ScalarOf<V>;
  const auto decided = second - best > error;
  const S lost = S(job.rows.cols + 8) * epsilon<S>;
  const V beyond = squared_length * (1 - lost) + 2 * (second - error);
  const V clearance = decided ? vsqrt(larger(beyond, V{})) : V{};
  winner = decided ? winner : splat(S(-1));
  Index open = 0;
  for (Index i = 0; i < smaller<Index>(lanes<S>, job.count - first); ++i) {
    open += winner[i] < 0;
    job.winner[job.listed[first + i]] = int(winner[i]);
    if (job.clearance) job.clearance[job.listed[first + i]] = unit * T(clearance[i]);
  }
  return open;
}

// The error of a lead in T. A sum of n products is off by at most n epsilon / 2 times the sum of
// their sizes (Higham, Accuracy and Stability of Numerical Algorithms, 3.1), and a lead is the
// difference of two such scores. By Cauchy-Schwarz the sizes sum to at most |x||w| + bias, where
// the bias is |w|^2 / 2; missing values double it and n. Four more terms pay for rounding x, w, the
// bias and the lead. Flushing denormals loses at most the least normal number in each product and
// each sum. Last, the exact search calls distances within `tie_slack` of each other a tie, and none
// exceeds (|x| + |w|)^2.
template <class T>
[[gnu::noinline]] void decide_in_full(const Screen<T>& job, Index first, View<const T> negated,
                                      const NearestTwo<T>& nearest) {
  using V = Vec<T>;
  V squared_length{};
  for (Index j = 0; j < job.rows.cols; ++j)
    squared_length += load(negated.row(j)) * load(negated.row(j));
  const V length = vsqrt(squared_length);
  // The greatest |w| that matters: a score s >= |w|^2 / 2 - |x||w| needs |w| <= 2 |x| + sqrt(2 s).
  V reach = splat(job.longest);
  if (job.euclidean && !job.half_squares)
    reach = smaller(reach, 2 * length + vsqrt(2 * larger(nearest.first, V{})));
  const T terms = T((job.half_squares ? 2 : 1) * job.rows.cols + 4);
  const V size = length * reach + T(job.half_squares ? 1 : job.euclidean ? 0.5 : 0) * reach * reach;
  const V rounding = terms * (size * epsilon<T> + least_normal<T> * 4);
  const V error = rounding + T(tie_slack) * (length + reach) * (length + reach);
  decide(job, first, nearest.tag, nearest.first, nearest.second, error, squared_length, T(1));
}

template <class T, int Vectors>
[[gnu::noinline]] void screen_panel(const Screen<T>& job, Index first) {
  using V = Vec<T>;
  constexpr int n = lanes<T>, width = Vectors * n;
  const Index depth = job.rows.cols, stride = job.prototypes.stride;
  const Panel<T> panel = lay_across_lanes(job, first, width);
  V barred[Vectors] = {};
  for (int i = 0; job.barred && i < width; ++i)
    barred[i / n][i % n] = T(job.barred[job.listed[smaller(first + i, job.count - 1)]]);

  NearestTwo<T> nearest[Vectors];
  rank(job.prototypes.rows, nearest, [&](auto& scores, Index k) __attribute__((always_inline)) {
    scores.each([&](V& score, int i, int) { score = splat(job.bias[k + i]); });
    scores.add_product({job.prototypes.row(k), stride, 1}, panel.negated.data, width, depth);
    if (job.half_squares)
      scores.add_product({job.half_squares + k * stride, stride, 1}, panel.missing.data, width,
                         depth);
    if (job.barred)
      scores.each([&](V& score, int i, int j) {
        score = barred[j / n] == T(k + i) ? splat(highest<T>) : score;
      });
  });
  for (int v = 0; v < Vectors; ++v)
    decide_in_full<T>(job, first + v * n, panel.negated.columns({v * n, n}), nearest[v]);
}

template <class T>
void screen(const Screen<T>& job) {
  for_tile_rows<panel_vectors>((job.count + lanes<T> - 1) / lanes<T>, [&](auto vectors, Index v) {
    screen_panel<T, vectors()>(job, v * lanes<T>);
  });
}

#if defined(__x86_64__)

using Floats = Vec<float>;
using Ints = Vec<Int>;
constexpr int coarse_lanes = lanes<Int>, coarse_width = panel_vectors * coarse_lanes;

// sum + a.low * b.low + a.high * b.high. `Fused` needs the extension VNNI.
template <bool Fused>
NCFAST_INLINE Ints add_pairs(Ints sum, Ints a, Ints b) {
  if constexpr (Fused) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  } else {
#if NCFAST_VECTOR_BYTES == 64
    sum += Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif NCFAST_VECTOR_BYTES == 32
    sum += Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#else
    sum += Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#endif
  }
  return sum;
}

// A panel in 16-bit integers. Lengths are in units of the longest prototype.
struct CoarsePanel {
  float scale = 0;  ///< The integer that stands for a score of 1; zero if there is none.
  Floats squared_length[panel_vectors] = {};
  Floats error[panel_vectors] = {};  ///< The worst error of a difference of two scores.
};

template <class T>
NCFAST_INLINE Floats load_floats(const T* from, T factor) {
  return __builtin_convertvector((load<T, coarse_lanes>(from) * factor), Floats);
}

// Rounds `factor` times the first `depth` rows of `values` and packs them in pairs. Returns, for
// one vector of lanes, the squared length of what rounding took away.
template <class T>
NCFAST_INLINE Floats round_to_pairs(View<const T> values, Index depth, T factor, Int* pairs) {
  using Bits = Vec<std::uint32_t>;
  constexpr float rounder = 0x1.8p23f;  // Adding this leaves the nearest integer in the low bits.
  Floats lost{};
  for (Index j = 0; j < depth; j += 2, pairs += coarse_width) {
    const Floats even = load_floats(values.row(j), factor),
                 odd = load_floats(values.row(j + 1), factor);
    const Floats low = even + rounder, high = odd + rounder;
    const Floats even_lost = even - (low - rounder), odd_lost = odd - (high - rounder);
    lost += even_lost * even_lost + odd_lost * odd_lost;
    store(pairs, Ints((Bits(low) & 0xffff) | Bits(high) << 16));
  }
  return lost;
}

// Scores stay within `largest_score`, so a prototype that only fills a group never wins.
constexpr float largest_score = 2e9f, filler_score = 2.14e9f;
// Rounding a number below 2^31 to float moves it by at most 2^7. Fewer than 16 such roundings lie
// between the job and a score: those of x, w, the bias, the scale and the score itself.
constexpr float float_roundings = 2000;
// With fewer integers than this to the length of a prototype, hardly a row would be decided.
constexpr float least_step = 100;

// Chooses the finest scale at which no cell or score overflows. With U = `coarse_unit` and
// |w| <= 1, a score is at most step U (|x| + 1).
//
// The integers are X = step x + e and W = U w + r, so X . W - step U x . w = e . W + step x . r,
// which is at most |e| (U + |r|) + step |x| |r|. A missing value adds step / 2 times U w^2, both
// rounded to within 1 / 2: that costs U / 2 over the whole row, and under step / 4 + 1 for each.
template <class T>
[[gnu::noinline]] CoarsePanel coarsen(const Screen<T>& job, const CoarsePrototypes& coarse,
                                      Index first, Int* pairs, Int* missing_pairs, Int* bias) {
  const Panel<T> panel = lay_across_lanes(job, first, coarse_width);
  const Index depth = job.rows.cols;
  const T inverse = 1 / job.longest;
  CoarsePanel result;
  Floats largest{}, longest{}, missing[panel_vectors] = {};
  for (Index j = 0; j < depth; ++j) {
    NCFAST_UNROLL
    for (int v = 0; v < panel_vectors; ++v) {
      const Floats x = load_floats(&panel.negated(j, v * coarse_lanes), inverse);
      result.squared_length[v] += x * x;
      largest = larger(largest, vabs(x));
      if (job.half_squares) missing[v] -= load_floats(&panel.missing(j, v * coarse_lanes), T(1));
    }
  }
  for (const Floats squared : result.squared_length) longest = larger(longest, squared);
  const float step = smaller(coarse_unit / lane_max(largest)[0],
                             largest_score / coarse_unit / (vsqrt(lane_max(longest))[0] + 1));
  if (!(step > least_step)) return result;
  result.scale = step * coarse_unit;

  for (int v = 0; v < panel_vectors; ++v) {
    const Range part{v * coarse_lanes, coarse_lanes};
    const Floats lost = vsqrt(
        round_to_pairs<T>(panel.negated.columns(part), depth, inverse * step, pairs + part.first));

    Floats error = lost * (coarse_unit + coarse.residual) +
                   vsqrt(result.squared_length[v]) * step * coarse.residual + float_roundings;
    if (job.half_squares) {
      round_to_pairs<T>(panel.missing.columns(part), depth, step / 2, missing_pairs + part.first);
      error += coarse_unit / 2.0f + missing[v] * (step / 4 + 1);
    }
    // Two scores, and a margin for the rounding of this bound.
    result.error[v] = 2.01f * error / result.scale;
  }
  for (Index k = 0; k < coarse.pairs.rows; k += coarse_lanes)
    store(bias + k, __builtin_convertvector(
                        smaller(load(coarse.bias + k) * result.scale, splat(filler_score)), Ints));
  return result;
}

// Returns how many rows of the panel stay open.
template <class T, bool Fused>
[[gnu::noinline]] Index screen_coarse_panel(const Screen<T>& job, const CoarsePrototypes& coarse,
                                            Index first) {
  const Index depth = coarse.pairs.cols, stride = coarse.pairs.stride;
  Int* const pairs = coarse.room;
  Int* const missing_pairs = pairs + depth * coarse_width;
  Int* const bias = missing_pairs + depth * coarse_width;
  const CoarsePanel panel = coarsen(job, coarse, first, pairs, missing_pairs, bias);
  if (panel.scale == 0) return coarse_width;

  NearestTwo<Int> nearest[panel_vectors];
  const int tables = job.half_squares ? 2 : 1;
  rank(coarse.pairs.rows, nearest, [&](auto& scores, Index k) __attribute__((always_inline)) {
    scores.each([&](Ints& score, int i, int) { score = splat(bias[k + i]); });
    const Int* column = coarse.pairs.row(k);
    const Int* b = pairs;  // Runs on into `missing_pairs`.
    for (Index j = 0; j < tables * depth; ++j, ++column, b += coarse_width) {
      if (j == depth) column = coarse.square_pairs + k * stride;
      scores.each([&](Ints& score, int i, int lane) {
        score = add_pairs<Fused>(score, splat(column[i * stride]), load(b + lane));
      });
    }
  });

  Index open = 0;
  const auto real = [](Ints value) { return __builtin_convertvector(value, Floats); };
  for (int v = 0; v < panel_vectors; ++v)
    open += decide(job, first + v * coarse_lanes, real(nearest[v].tag),
                   real(nearest[v].first) / panel.scale, real(nearest[v].second) / panel.scale,
                   panel.error[v], panel.squared_length[v], job.longest);
  return open;
}

template <class T, bool Fused>
void screen_coarsely(const Screen<T>& job, const CoarsePrototypes& coarse) {
  for (Index i = 0; i < job.count; ++i) job.winner[job.listed[i]] = -1;
  // It saves about half the time of a screen in T: less for a last few rows, or if many stay open.
  for (Index first = 0, open = 0; job.count - first > lanes<T> && 2 * open <= first;
       first += coarse_width)
    open += screen_coarse_panel<T, Fused>(job, coarse, first);
}

template <class T>
auto coarse_screen() {
  if constexpr (this_isa == Isa::avx512)
    if (__builtin_cpu_supports("avx512vnni")) return screen_coarsely<T, true>;
  return screen_coarsely<T, false>;
}

#else

template <class T>
std::nullptr_t coarse_screen() {
  return nullptr;
}

#endif

}  // namespace

template <class T>
template <Isa>
ScreenKernels<T> ScreenKernels<T>::build() {
  return {ncfast::screen<T>, coarse_screen<T>()};
}

NCFAST_BUILD_KERNELS(ScreenKernels);

}  // namespace ncfast
