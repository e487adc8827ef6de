#include "kernels/linear.hpp"

#include "kernels/isa/math.hpp"
#include "kernels/isa/tile.hpp"

namespace ncfast {
namespace {

// One row meeting the layer. Each rule updates the weights and returns the row's loss.
template <class T, bool Sparse = false>
struct Step {
  using V = Vec<T>;

  const RuleBatch<T>& batch;
  const Index row;
  const T* const x = Sparse ? nullptr : batch.x.row(row);
  const View<T> w = batch.weights;
  T* const y = batch.outputs;
  const T full_rate = batch.row_weights ? batch.rate * batch.row_weights[row] : batch.rate;

  template <class Body>
  NCFAST_INLINE void along_inputs(Body body) const {
    for (Index i = 0; i < w.cols; i += lanes<T>) body(i);
  }
  template <class Term>
  NCFAST_INLINE T sum_of(Term term) const {
    V sum{};
    along_inputs([&](Index i) { sum += term(i); });
    return lane_sum(sum)[0];
  }
  NCFAST_INLINE T squared_norm(const T* v) const {
    return sum_of([&](Index i) { return load(v + i) * load(v + i); });
  }
  // For a sparse row: `body(input, value)` on each stored cell, and on the input of a bias.
  template <class Body>
  NCFAST_INLINE void along_nonzeros(Body body) const {
    const SparseView<T> cells = batch.nonzeros;
    for (Index k = cells.starts[row], end = cells.starts[row + 1]; k < end; ++k)
      body(cells.columns[k], cells.values[k]);
    if (w.rows > cells.cols) body(cells.cols, T(1));
  }
  NCFAST_INLINE Index units() const { return Sparse ? w.cols : w.rows; }
  NCFAST_INLINE T squared_length() const {
    if constexpr (!Sparse) return squared_norm(x);
    T sum = 0;
    along_nonzeros([&](Index, T value) { sum += value * value; });
    return sum;
  }
  NCFAST_INLINE static T root(T value) { return T(__builtin_sqrt(value)); }

  NCFAST_INLINE T rate_for(T size) const {
    const T limit = batch.largest_step;
    return limit > 0 && full_rate * size > limit ? limit / size : full_rate;
  }

  // y[k] = x . w[unit(k)], several at a time so that they share the loads of x.
  template <class Unit>
  NCFAST_INLINE void respond(Index count, Unit unit) const {
    if constexpr (Sparse) {
      const SparseView<T> cells = batch.nonzeros;
      // The next row's weights lie all over memory, and arrive while this row is summed.
      const std::int32_t* coming = cells.columns + cells.starts[row + 1];
      const Index coming_count =
          row + 1 < cells.rows ? cells.starts[row + 2] - cells.starts[row + 1] : 0;
      for (Index j = 0; j < w.cols; j += line_size<T>) {
        Tile<T, 1, vectors_per_line> tile;
        tile.clear();
        Index asked = 0;
        along_nonzeros([&](Index i, T value) {
          if (asked < coming_count) __builtin_prefetch(&w(coming[asked++], j));
          tile.each([&](V& sum, int, int k) { sum += value * load(&w(i, j + k)); });
        });
        tile.each([&](V sum, int, int k) { store(batch.residual + j + k, sum); });
      }
      for (Index k = 0; k < count; ++k) y[k] = batch.residual[unit(k)];
      return;
    }
    for_tile_rows<4>(count, [&](auto height, Index first) {
      Tile<T, height(), 1> tile;
      tile.clear();
      along_inputs([&](Index i) {
        const V input = load(x + i);
        tile.each([&](V& sum, int k, int) { sum += input * load(&w(unit(first + k), i)); });
      });
      tile.each([&](V sum, int k, int) { y[first + k] = lane_sum(sum)[0]; });
    });
  }
  NCFAST_INLINE void respond() const {
    respond(units(), [](Index unit) { return unit; });
  }

  NCFAST_INLINE void add(T* to, T factor, const T* from) const {
    along_inputs([&](Index i) { store(to + i, load(to + i) + factor * load(from + i)); });
  }
  // Adds a multiple of the row to one unit of `layer`, which is shaped as the weights.
  NCFAST_INLINE void add_row(View<T> layer, Index unit, T factor) const {
    if constexpr (Sparse)
      along_nonzeros([&](Index i, T value) { layer(i, unit) += factor * value; });
    else
      add(layer.row(unit), factor, x);
  }

  // The highest of the first `count` outputs, leaving one out.
  NCFAST_INLINE Index highest(Index count, Index except) const {
    Index best = except == 0;
    T top = y[best];
    for (Index j = best + 1; j < count; ++j) {
      const T output = j == except ? top : y[j];
      best = output > top ? j : best;
      top = larger(top, output);
    }
    return best;
  }

  [[gnu::noinline]] void correct(Index unit, T sign) const {
    add_row(w, unit, sign * full_rate);
    if (batch.lag.data) add_row(batch.lag, unit, sign * full_rate * T(batch.rows_before + row));
  }

  // An output of zero is wrong for either sign, or learning could not leave zero weights.
  NCFAST_INLINE bool demand(Index unit, T output, T sign) const {
    if (sign * output > 0) return false;
    correct(unit, sign);
    return true;
  }

  T perceptron_ovr() const {
    respond();
    const Index own = batch.codes[row] - (units() == 1);
    bool wrong = false;
    for (Index j = 0; j < units(); ++j) wrong |= demand(j, y[j], T(2 * (j == own) - 1));
    return wrong;
  }

  T perceptron_ovo() const {
    const Index own = batch.codes[row], classes = batch.classes;
    const auto unit = [&](Index k) {
      return k < own ? pair_unit(k, own, classes) : pair_unit(own, k + 1, classes);
    };
    respond(classes - 1, unit);
    bool wrong = false;
    for (Index k = 0; k < classes - 1; ++k) wrong |= demand(unit(k), y[k], T(2 * (k < own) - 1));
    return wrong;
  }

  T perceptron_argmax() const {
    respond();
    const Index own = batch.codes[row], rival = highest(units(), own);
    if (y[own] > y[rival]) return 0;
    correct(own, 1);
    correct(rival, -1);
    return 1;
  }

  [[gnu::noinline]] void shrink() const {
    const V amount = splat(batch.shrink_amount);
    for (Index j = 0; j < w.rows; ++j)
      along_inputs([&](Index i) {
        const V before = load(&w(j, i)), scaled = before - batch.shrink_share * before;
        const V shrunk = scaled - smaller(larger(scaled, -amount), amount);
        const V after = first_lanes<T>(batch.penalised - i) ? shrunk : before;
        store(&w(j, i), after);
        if (!batch.lag.data) return;
        T* lag = &batch.lag(j, i);
        store(lag, load(lag) + T(batch.rows_before + row) * (after - before));
      });
  }

  template <Activation F>
  T delta() const {
    respond();
    const T rate = batch.largest_step > 0 ? rate_for(squared_length()) : full_rate;
    T loss = 0;
    for (Index j = 0; j < units(); ++j) {
      const V output = activated<F>(splat(y[j]));
      const T error = batch.targets(row, j) - output[0];
      add_row(w, j, rate * error * slope<F>(output)[0]);
      loss += error * error;
    }
    return loss / 2;
  }

  T correlation() const {
    respond();
    T loss = 0;
    for (Index j = 0; j < units(); ++j) {
      const T target = batch.targets(row, j);
      add_row(w, j, full_rate * target);
      loss += (target - y[j]) * (target - y[j]);
    }
    return loss / 2;
  }

  // The loss is the gap between the targets and the weights of the active inputs.
  T outstar() const {
    const T rate = rate_for(root(squared_norm(x)));
    const T activity = sum_of([&](Index i) { return vabs(load(x + i)); });
    T loss = 0;
    for (Index j = 0; j < w.rows; ++j)
      loss += sum_of([&](Index i) {
        const V gap = batch.targets(row, j) - load(&w(j, i));
        store(&w(j, i), load(&w(j, i)) + rate * load(x + i) * gap);
        return vabs(load(x + i)) * gap * gap;
      });
    return activity > 0 ? loss / (2 * activity) : 0;
  }

  T hebb() const {
    respond();
    const T size = squared_norm(x), rate = rate_for(size);
    T explained = 0;
    for (Index j = 0; j < w.rows; ++j) {
      add(w.row(j), rate * y[j], x);
      const T length = root(squared_norm(w.row(j))), factor = length > 0 ? 1 / length : 1;
      along_inputs([&](Index i) { store(&w(j, i), factor * load(&w(j, i))); });
      explained += y[j] * y[j];
    }
    return larger(size - explained / T(w.rows), T(0));
  }

  // Oja's units all learn from what the whole layer leaves unexplained; each of Sanger's, from
  // what the units up to itself leave.
  template <bool InOrder>
  T subspace() const {
    respond();
    const T rate = rate_for(squared_norm(x));
    T* const residual = batch.residual;
    along_inputs([&](Index i) { store(residual + i, load(x + i)); });
    for (Index j = 0; j < w.rows; ++j) {
      add(residual, -y[j], w.row(j));
      if (InOrder) add(w.row(j), rate * y[j], residual);
    }
    if (!InOrder)
      for (Index j = 0; j < w.rows; ++j) add(w.row(j), rate * y[j], residual);
    return squared_norm(residual);
  }

  T wta() const {
    respond();
    T* const winner = w.row(highest(w.rows, -1));
    const T rate = rate_for(1);
    return sum_of([&](Index i) {
      const V gap = load(x + i) - load(winner + i);
      store(winner + i, load(winner + i) + rate * gap);
      return gap * gap;
    });
  }
};

// The one update loop.
template <class T, bool Sparse, T (Step<T, Sparse>::*Apply)() const>
[[gnu::noinline]] double learn_by(const RuleBatch<T>& batch) {
  double loss = 0;
  for (Index row = 0; row < (Sparse ? batch.nonzeros.rows : batch.x.rows); ++row) {
    for (Index byte = 0; byte < batch.upcoming_bytes; byte += line_bytes)
      __builtin_prefetch(batch.upcoming[row] + byte, 0, 2);
    const Step<T, Sparse> step{batch, row};
    const double own = (step.*Apply)();
    loss += batch.row_weights ? batch.row_weights[row] * own : own;
    if constexpr (!Sparse)
      if (batch.penalised > 0) step.shrink();
  }
  return loss;
}

template <class T, bool Sparse>
double learn_skipping_zeros(const RuleBatch<T>& batch) {
  using S = Step<T, Sparse>;
  switch (batch.rule) {
    case Rule::perceptron_ovr: return learn_by<T, Sparse, &S::perceptron_ovr>(batch);
    case Rule::perceptron_ovo: return learn_by<T, Sparse, &S::perceptron_ovo>(batch);
    case Rule::perceptron_argmax: return learn_by<T, Sparse, &S::perceptron_argmax>(batch);
    case Rule::correlation: return learn_by<T, Sparse, &S::correlation>(batch);
    default: break;
  }
  if (batch.activation == Activation::logistic)
    return learn_by<T, Sparse, &S::template delta<Activation::logistic>>(batch);
  if (batch.activation == Activation::tanh)
    return learn_by<T, Sparse, &S::template delta<Activation::tanh>>(batch);
  return learn_by<T, Sparse, &S::template delta<Activation::identity>>(batch);
}

template <class T>
double learn(const RuleBatch<T>& batch) {
  using S = Step<T>;
  switch (batch.rule) {
    case Rule::outstar: return learn_by<T, false, &S::outstar>(batch);
    case Rule::hebb: return learn_by<T, false, &S::hebb>(batch);
    case Rule::oja: return learn_by<T, false, &S::template subspace<false>>(batch);
    case Rule::sanger: return learn_by<T, false, &S::template subspace<true>>(batch);
    case Rule::wta: return learn_by<T, false, &S::wta>(batch);
    default: break;
  }
  return batch.nonzeros.rows > 0 ? learn_skipping_zeros<T, true>(batch)
                                 : learn_skipping_zeros<T, false>(batch);
}

template <class T>
void center_by_class(View<T> rows, const int* codes, const T* weights, View<const T> origins,
                     View<T> sums) {
  for (Index i = 0; i < rows.rows; ++i) {
    const T weight = weights ? weights[i] : 1, root = weights ? Step<T>::root(weight) : 1;
    const T* const origin = origins.row(codes[i]);
    T *const row = rows.row(i), *const sum = sums.row(codes[i]);
    for (Index j = 0; j < rows.cols; j += lanes<T>) {
      const Vec<T> gap = load(row + j) - load(origin + j);
      store(sum + j, load(sum + j) + weight * gap);
      store(row + j, root * gap);
    }
  }
}

}  // namespace

template <class T>
template <Isa>
LinearKernels<T> LinearKernels<T>::build() {
  return {ncfast::learn<T>, ncfast::center_by_class<T>};
}

NCFAST_BUILD_KERNELS(LinearKernels);

}  // namespace ncfast
