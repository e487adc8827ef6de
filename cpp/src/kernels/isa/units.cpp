#include "kernels/units.hpp"

#include "kernels/isa/math.hpp"

namespace ncfast {
namespace {

// Rows handled together: stages over several rows overlap where those of one row would wait.
constexpr Index group_rows = 16;

// The columns of a padded row that exist.
template <class T>
struct Columns {
  Index last;    // Where the last vector with a real column starts.
  Mask<T> tail;  // Its real lanes.

  explicit Columns(Index cols)
      : last((cols - 1) / lanes<T> * lanes<T>), tail(first_lanes<T>(cols - last)) {}

  Vec<T> maximum(const T* row) const {
    Vec<T> most = tail ? load(row + last) : splat(row[0]);
    for (Index j = 0; j < last; j += lanes<T>) most = larger(most, load(row + j));
    return lane_max(most);
  }

  // Calls `body(j, keep)` on each vector, where `keep(v)` zeroes the lanes beyond the row's end.
  template <class Body>
  NCFAST_INLINE void each(Body body) const {
    for (Index j = 0; j < last; j += lanes<T>) body(j, [](Vec<T> v) { return v; });
    body(last, [&](Vec<T> v) { return tail ? v : Vec<T>{}; });
  }

  void clear_padding(T* row) const {
    if constexpr (vectors_per_line > 1)
      for (Index j = last + lanes<T>; j % line_size<T> != 0; j += lanes<T>)
        store(row + j, Vec<T>{});
  }
};

// Replaces up to `group_rows` rows by exp(z - max z), and gives their sums. `visit(i, j, v)` sees
// each vector of z - max z.
template <class T, class Visit>
NCFAST_INLINE void exponentiate(View<T> z, const Columns<T>& columns, T* sums, Visit visit) {
  T most[group_rows];
  for (Index i = 0; i < z.rows; ++i) most[i] = columns.maximum(z.row(i))[0];
  Vec<T> partial[group_rows];
  for (Index i = 0; i < z.rows; ++i) {
    Vec<T> sum{};
    columns.each([&](Index j, auto keep) {
      const Vec<T> shifted = keep(load(&z(i, j)) - most[i]);
      const Vec<T> power = keep(vexp(shifted));
      visit(i, j, shifted);
      store(&z(i, j), power);
      sum += power;
    });
    partial[i] = sum;
    columns.clear_padding(z.row(i));
  }
  for (Index i = 0; i < z.rows; ++i) sums[i] = lane_sum(partial[i])[0];
}

template <class T>
void softmax(View<T> all) {
  const Columns<T> columns(all.cols);
  for (Index first = 0; first < all.rows; first += group_rows) {
    const View<T> z = all.slice({first, smaller(group_rows, all.rows - first)});
    T sums[group_rows];
    exponentiate(z, columns, sums, [](Index, Index, Vec<T>) {});
    for_vectors(z, [&](Index i, Index j) { store(&z(i, j), load(&z(i, j)) / sums[i]); });
  }
}

template <class T>
void activate(Activation activation, View<T> z) {
  if (activation == Activation::softmax) return softmax(z);
  with_activation(activation, [&](auto f) {
    for_vectors(z, [&](Index i, Index j) { store(&z(i, j), activated<f()>(load(&z(i, j)))); });
  });
}

template <class T>
void activate_with_slopes(Activation activation, View<T> z, View<T> slopes) {
  with_activation(activation, [&](auto f) {
    for_vectors(z, [&](Index i, Index j) {
      const Vec<T> net = load(&z(i, j)), y = activated<f()>(net);
      store(&z(i, j), y);
      store(&slopes(i, j), slope<f()>(y, net));
    });
  });
}

template <class T>
void times_slope(Activation activation, View<const T> outputs, View<T> errors) {
  with_activation(activation, [&](auto f) {
    for_vectors(errors, [&](Index i, Index j) {
      store(&errors(i, j), load(&errors(i, j)) * slope<f()>(load(&outputs(i, j))));
    });
  });
}

// Calls `body(i, j, bits)` with 32 random bits for each unit: a hash of its row id and column.
template <class T, class Body>
NCFAST_INLINE void for_random_bits(std::uint64_t seed, Selection rows, View<T> view, Body body) {
  using Bits = Vec<std::uint32_t, lanes<T>>;
  for_vectors(view, [&](Index i, Index j) {
    std::uint64_t key = (seed + std::uint64_t(rows[i])) * 0x9e3779b97f4a7c15;
    key = (key ^ key >> 32) * 0xbf58476d1ce4e5b9;
    Bits bits = (lane_numbers<Bits>() + std::uint32_t(j + (key >> 32))) * 0x9e3779b1;
    bits = (bits ^ bits >> 16) * 0x85ebca6b;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    body(i, j, bits ^ bits >> 16);
  });
}

template <class T, class Bits>
NCFAST_INLINE Vec<T> to_real(Bits below_2_31) {
  return __builtin_convertvector(Vec<std::int32_t, lanes<T>>(below_2_31), Vec<T>);
}

template <class T>
void drop_out(T share, std::uint64_t seed, Selection rows, View<T> outputs, View<T> slopes) {
  const Vec<T> boost = splat(1 / (1 - share));
  for_random_bits(seed, rows, outputs, [&](Index i, Index j, auto bits) {
    const Vec<T> factor = to_real<T>(bits >> 8) < share * T(0x1p24) ? Vec<T>{} : boost;
    store(&outputs(i, j), load(&outputs(i, j)) * factor);
    store(&slopes(i, j), load(&slopes(i, j)) * factor);
  });
}

// The sum of four uniform bytes has mean 510 and standard deviation 147.8.
template <class T>
void jitter(T spread, std::uint64_t seed, Selection rows, View<T> values) {
  for_random_bits(seed, rows, values, [&](Index i, Index j, auto bits) {
    const auto pairs = (bits & 0x00ff00ff) + (bits >> 8 & 0x00ff00ff);
    const Vec<T> sum = to_real<T>((pairs & 0xffff) + (pairs >> 16));
    store(&values(i, j), load(&values(i, j)) + (sum - 510) * (spread / T(147.8)));
  });
}

// loss = log sum exp(z) - t.z, and its derivative is softmax(z) - t.
template <class T>
void softmax_log_loss(View<T> all, View<const T> targets, const T* weights, T* losses) {
  const Columns<T> columns(all.cols);
  for (Index first = 0; first < all.rows; first += group_rows) {
    const Range group{first, smaller(group_rows, all.rows - first)};
    const View<T> z = all.slice(group);
    const View<const T> t = targets.slice(group);
    T sums[group_rows], logs[group_rows];
    Vec<T> matches[group_rows];
    for (Index i = 0; i < group_rows; ++i) sums[i] = 1;
    exponentiate(z, columns, sums, [&](Index i, Index j, Vec<T> shifted) {
      matches[i] = (j == 0 ? Vec<T>{} : matches[i]) + shifted * load(&t(i, j));
    });
    for (Index i = 0; i < z.rows; ++i) {
      const T weight = weights ? weights[first + i] : 1, share = weight / sums[i];
      columns.each([&](Index j, auto) {
        store(&z(i, j), share * load(&z(i, j)) - weight * load(&t(i, j)));
      });
    }
    for (Index i = 0; i < z.rows; i += lanes<T>) store(logs + i, vlog(load(sums + i)));
    for (Index i = 0; i < z.rows; ++i)
      losses[first + i] = (weights ? weights[first + i] : 1) * (logs[i] - lane_sum(matches[i])[0]);
  }
}

template <class T>
struct Error {
  Vec<T> loss, delta;
};

template <class T, class Measure>
NCFAST_INLINE void sum_errors(View<T> z, View<const T> targets, const T* weights, T* losses,
                              Measure measure) {
  const Columns<T> columns(z.cols);
  for (Index i = 0; i < z.rows; ++i) {
    const T weight = weights ? weights[i] : 1;
    Vec<T> sum{};
    columns.each([&](Index j, auto keep) {
      const Error<T> error = measure(load(&z(i, j)), load(&targets(i, j)));
      sum += keep(error.loss);
      store(&z(i, j), keep(weight * error.delta));
    });
    columns.clear_padding(z.row(i));
    losses[i] = weight * (z.cols == 1 ? sum[0] : lane_sum(sum)[0]);
  }
}

// With e = y - t, the derivative by z is y (e - y.e).
template <class T>
void softmax_squared_error(View<T> y, View<const T> targets, const T* weights, T* losses) {
  softmax(y);
  for (Index i = 0; i < y.rows; ++i) {
    const T weight = weights ? weights[i] : 1;
    T squares = 0, pull = 0;
    for (Index j = 0; j < y.cols; ++j) {
      const T error = y(i, j) - targets(i, j);
      squares += error * error;
      pull += y(i, j) * error;
    }
    for (Index j = 0; j < y.cols; ++j) y(i, j) *= weight * (y(i, j) - targets(i, j) - pull);
    losses[i] = weight * squares / 2;
  }
}

template <class T>
void loss_and_deltas(const Criterion& criterion, View<T> z, View<const T> targets, const T* weights,
                     T* losses) {
  using V = Vec<T>;
  if (criterion.output == Activation::softmax)
    return (criterion.loss == Loss::log_loss
                ? softmax_log_loss<T>
                : softmax_squared_error<T>)(z, targets, weights, losses);

  if (criterion.loss == Loss::log_loss)
    return sum_errors(z, targets, weights, losses, [](V net, V t) -> Error<T> {
      const V odds = vexp(-vabs(net));  // Of the less likely side, so it cannot overflow.
      return {larger(net, V{}) - t * net + vlog(1 + odds),
              (net > 0 ? V{} + 1 : odds) / (1 + odds) - t};
    });

  if (criterion.loss == Loss::poisson)
    return sum_errors(z, targets, weights, losses, [](V net, V t) -> Error<T> {
      const V error = vexp(net) - t;
      return {error + t * (vlog(larger(t, splat(T(1e-30)))) - net), error};
    });

  // The squared error is Huber's with no corner.
  const T corner = criterion.loss == Loss::huber ? T(criterion.huber_delta) : T(__builtin_inf());
  const bool pinball = criterion.loss == Loss::quantile;
  const V under = splat(T(-criterion.quantile)), over = under + 1;
  with_activation(criterion.output, [&](auto f) {
    sum_errors(z, targets, weights, losses, [&](V net, V t) -> Error<T> {
      const V y = activated<decltype(f)::value>(net);
      const V error = y - t,
              pull = pinball ? (error > 0 ? over : under) : vclamp(error, -corner, corner);
      return {pull * (pinball ? error : error - pull / 2),
              pull * slope<decltype(f)::value>(y, net)};
    });
  });
}

template <class T>
void outer_rows(View<const T> inputs, View<const T> deltas, View<double> out) {
  constexpr int n = lanes<double>;
  const Index width = deltas.cols;
  for (Index i = 0; i < out.rows; ++i) {
    const T* delta = deltas.row(i);
    double* to = out.row(i);
    for (Index k = 0; k <= inputs.cols; ++k, to += width) {
      const double input = k < inputs.cols ? inputs(i, k) : 1;
      const auto put = [&](Index j) {
        store(to + j, input * __builtin_convertvector((load<T, n>(delta + j)), Vec<double>));
      };
      if (width >= n) {  // The last vector overlaps the one before it.
        for (Index j = 0; j < width - n; j += n) put(j);
        put(width - n);
      } else {
        for (Index j = 0; j < width; ++j) to[j] = input * delta[j];
      }
    }
  }
}

}  // namespace

template <class T>
template <Isa>
UnitKernels<T> UnitKernels<T>::build() {
  return {ncfast::activate<T>,    ncfast::activate_with_slopes<T>,
          ncfast::times_slope<T>, ncfast::drop_out<T>,
          ncfast::jitter<T>,      ncfast::loss_and_deltas<T>,
          ncfast::outer_rows<T>};
}

NCFAST_BUILD_KERNELS(UnitKernels);

}  // namespace ncfast
