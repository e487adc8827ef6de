#include "kernels/shortlist.hpp"

#include <limits>

#include "kernels/isa/math.hpp"
#include "kernels/nearest.hpp"

namespace ncfast {
namespace {

template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

// The sum of the squares of the vectors `term(j)`, in four interleaved parts.
template <class T, class Term>
NCFAST_INLINE T sum_of_squares(Index features, Term term) {
  Vec<T> sums[4] = {};
  Index j = 0;
  for (; j + 4 * lanes<T> <= features; j += 4 * lanes<T>) {
    NCFAST_UNROLL
    for (int v = 0; v < 4; ++v) sums[v] += term(j + v * lanes<T>) * term(j + v * lanes<T>);
  }
  for (; j < features; j += lanes<T>) sums[0] += term(j) * term(j);
  return lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]))[0];
}

template <class T>
T squared_length(const T* row, Index features) {
  return sum_of_squares<T>(features, [&](Index j) { return load(row + j); });
}

template <class T>
NCFAST_INLINE T least_of_group(const T* values) {
  Vec<T> least = load(values);
  NCFAST_UNROLL
  for (Index k = lanes<T>; k < shortlist_group; k += lanes<T>)
    least = smaller(least, load(values + k));
  return lane_min(least)[0];
}

// The first place of a group that holds `value`, which one of them does.
template <class T>
NCFAST_INLINE Index place_in_group(const T* values, T value) {
  Vec<T> place = splat(T(shortlist_group));
  NCFAST_UNROLL
  for (Index k = shortlist_group - lanes<T>; k >= 0; k -= lanes<T>)
    place = load(values + k) == value ? lane_numbers<Vec<T>>() + T(k) : place;
  return Index(lane_min(place)[0]);
}

// Where the true length lies, given a squared distance summed from differences. Each addition in a
// lane loses at most epsilon / 2 of the sum. Rounding x and w moved their difference by at most
// epsilon (|x| + |w|) / 2, and |w| <= |x| + length. Flushing loses a least normal number a term.
template <class T>
struct TrueLength {
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  static constexpr T least_normal = std::numeric_limits<T>::min();
  T relative, absolute;

  TrueLength(Index features, T row_squared)
      : relative(T(features / (4 * lanes<T>)+16) * epsilon + T(tie_slack)),
        absolute(2 * epsilon * root(row_squared) + root(T(2 * features) * least_normal)) {}

  static T root(T square) { return T(__builtin_sqrt(square)); }
  T at_most(T squared) const { return root(squared) * (1 + relative) + absolute; }
  T at_least(T squared) const { return root(squared) * (1 - relative) - absolute; }
};

// Measures the prototypes in the order of their bounds, until the next cannot win.
template <class T>
Shortlisted<T> search(const Shortlist<T>& job) {
  const Index features = job.prototypes.cols;
  const Index groups = (job.prototypes.rows + shortlist_group - 1) / shortlist_group;
  const Index all_groups = (groups + shortlist_group - 1) / shortlist_group * shortlist_group;
  T* const least = job.room;
  for (Index g = 0; g < all_groups; ++g)
    least[g] = g < groups ? least_of_group(job.bounds + g * shortlist_group) : infinity<T>;

  struct Candidate {
    Index number;
    T bound;
  };
  const auto take_next = [&]() -> Candidate {
    Index first = 0;
    T bound = least_of_group(least);
    for (Index g = shortlist_group; g < groups; g += shortlist_group)
      if (const T other = least_of_group(least + g); other < bound) {
        bound = other;
        first = g;
      }
    if (!(bound < infinity<T>)) return {0, infinity<T>};
    const Index g = first + place_in_group(least + first, bound);
    T* const group = job.bounds + g * shortlist_group;
    const Index place = place_in_group(group, bound);
    group[place] = infinity<T>;
    least[g] = least_of_group(group);
    return {g * shortlist_group + place, job.offset + bound};
  };

  const TrueLength<T> length(features, job.squared_length);
  Shortlisted<T> found{-1, 0, 0};
  T best = infinity<T>, second = infinity<T>, reach = infinity<T>;
  Candidate next = take_next();
  for (; next.bound < reach * reach; ++found.measured) {
    const Index k = next.number;
    const T* const w = job.prototypes.row(k);
    next = take_next();
    const T* const coming = job.prototypes.row(next.number);
    const T distance = sum_of_squares<T>(features, [&](Index j) {
      if (j % line_size<T> == 0) __builtin_prefetch(coming + j);
      return load(job.row + j) - load(w + j);
    });
    second = smaller(second, larger(best, distance));
    if (distance >= best) continue;
    best = distance;
    reach = length.at_most(best);
    found.winner = int(k);
  }
  if (!(length.at_least(second) > reach)) return {-1, 0, found.measured};
  found.clearance = smaller(length.at_least(second), length.at_least(next.bound));
  return found;
}

}  // namespace

template <class T>
template <Isa>
ShortlistKernels<T> ShortlistKernels<T>::build() {
  return {ncfast::squared_length<T>, ncfast::search<T>};
}

NCFAST_BUILD_KERNELS(ShortlistKernels);

}  // namespace ncfast
