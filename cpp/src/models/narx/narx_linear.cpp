#include "models/narx/narx_linear.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {
namespace {

// The upper triangle of Z'Z, where a row of Z is (1, inputs, targets).
template <class T>
PaddedMatrix<double> sum_products(const NarxState<T>& state, const Array<T>& tape,
                                  const Samples& steps) {
  const Index inputs = state.delays.size(), n_series = state.structure.n_series,
              size = 1 + inputs + n_series;
  require_memory(16.0 * double(size) * double(size), "the linear path", "use fewer lags");
  Random fixed;
  const RowIds chosen = draw_rows(steps, least_squares_steps(inputs), fixed);
  PaddedMatrix<double> gram(size, size);
  walk_blocks({0, length(chosen)}, 256, [&](Range block, Workspace& scratch) {
    const View<double> z = scratch.matrix<double>(block.count, size);
    SeriesUnit* units = scratch.take<SeriesUnit>(n_series);
    clear(z);
    for (Index i = 0; i < block.count; ++i) {
      const Index t = chosen[block.first + i];
      double* const targets = z.row(i) + 1 + inputs;
      z(i, 0) = 1;
      state.delays.measure(tape, t, units);
      state.delays.read(tape, t, units, z.row(i) + 1);
      for (Index k = 0; k < n_series; ++k) targets[k] = state.delays.target(tape, t, k, units);
      // After a quiet window, a jump is any number of its units. Huber's weight bounds its pull.
      if (state.structure.series_scaling == SeriesScaling::each)
        map(z.row(i), size) /= std::sqrt(std::max(1.0, map(targets, n_series).norm() / 4));
    }
    add_gram(z, gram.view());
  });
  // The lags of a smooth series are collinear, and a constant channel is all zeros.
  double largest = 1e-100;
  for (Index j = 1; j < size; ++j) largest = std::max(largest, gram(j, j));
  for (Index j = 1; j < size; ++j) gram(j, j) += 1e-9 * gram(j, j) + 1e-14 * largest;
  return gram;
}

}  // namespace

template <class T>
Array<double> fit_linear(const NarxState<T>& state, const Array<T>& tape, const Samples& steps) {
  PaddedMatrix<double> factor = sum_products(state, tape, steps);
  require(cholesky(factor.view()), "the series is too large to square; use standardize=True");
  const Range known{0, 1 + state.delays.size()};
  const View<double> top = factor.view().slice(known);
  PaddedMatrix<double> weights(top.columns({known.count, state.structure.n_series}));
  solve_upper(top.columns(known), weights.view());
  return Array<double>(weights.view());
}

template Array<double> fit_linear(const NarxState<float>&, const Array<float>&, const Samples&);
template Array<double> fit_linear(const NarxState<double>&, const Array<double>&, const Samples&);

}  // namespace ncfast
