#include "nn/sparse_input.hpp"

#include <algorithm>
#include <numeric>

#include "base/blocks.hpp"

namespace ncfast {
namespace {

// Some columns of a sparse block, each as a row.
template <class T>
struct ByInput {
  SparseView<T> cells;
  const std::int32_t* inputs;  ///< The column that each row was.
};

// A counting sort of the cells whose column is `part` modulo `parts`. With `every_column`, empty
// columns are listed too. Otherwise a hash table numbers those that occur, as there may be
// millions.
template <class T>
ByInput<T> by_input(const SparseView<T>& x, bool every_column, Index part, Index parts,
                    Workspace& scratch) {
  const Index first = x.starts[0], cells = x.starts[x.rows] - first;
  const Index most = every_column ? x.cols : std::min(cells, x.cols);
  Index size = 16;
  while (size < std::min(2 * most, x.cols)) size *= 2;
  auto* const numbers = scratch.take<std::int32_t>(size);
  auto* const inputs = scratch.take<std::int32_t>(most);
  auto* const number_of_cell = scratch.take<std::int32_t>(cells);
  Index* const starts = scratch.take<Index>(most + 2);
  std::fill_n(numbers, size, -1);
  std::fill_n(starts, most + 2, 0);

  std::int32_t count = 0;
  const auto number_of = [&](std::int32_t column) {
    Index slot = column & (size - 1);
    const Index stride = (column >> 3) | 1;  // Common words are often neighbours, in long runs.
    while (numbers[slot] >= 0 && inputs[numbers[slot]] != column)
      slot = (slot + stride) & (size - 1);
    if (numbers[slot] < 0) inputs[numbers[slot] = count++] = column;
    return numbers[slot];
  };
  for (Index j = part; every_column && j < x.cols; j += parts) number_of(std::int32_t(j));
  for (Index k = 0; k < cells; ++k) {
    const std::int32_t column = x.columns[first + k];
    const bool mine = x.values[first + k] != 0 && (parts == 1 || column % int(parts) == part);
    number_of_cell[k] = mine ? number_of(column) : -1;
    if (mine) ++starts[number_of_cell[k] + 2];
  }
  std::partial_sum(starts, starts + count + 2, starts);

  auto* const rows = scratch.take<std::int32_t>(cells);
  T* const values = scratch.take<T>(cells);
  for (Index i = 0; i < x.rows; ++i)
    for (Index k = x.starts[i]; k < x.starts[i + 1]; ++k) {
      if (number_of_cell[k - first] < 0) continue;
      const Index place = starts[number_of_cell[k - first] + 1]++;
      rows[place] = std::int32_t(i);
      values[place] = x.values[k];
    }
  return {{starts, rows, values, count, x.rows}, inputs};
}

// A lazy weight decays only in the batches that have its input, so it decays by more: about one
// over the chance of such a batch. The penalty then counts as much as in steps that are not lazy.
double lazy_decay_factor(double filled_share, Index batch_size) {
  return filled_share > 0 ? 1 + (1 - filled_share) / (filled_share * double(batch_size)) : 1;
}

// Inlined, or the compiler drops the call for having no effect.
template <class T>
[[gnu::always_inline]] inline void prefetch_with_moments(const T* weights, Index units,
                                                         const UpdateRule<T>& rule) {
  for (Index vector = 0; vector < (rule.adam ? 3 : 2); ++vector)
    for (Index j = 0; j < units; j += line_size<T>)
      __builtin_prefetch(weights + vector * rule.moment_offset + j, 1);
}

}  // namespace

template <class T>
void SparseInput<T>::activate(const RowLayer<T>& layer, const T* parameters, View<T> y,
                              View<T> slopes) const {
  kernels<SparseKernels<T>>().multiply(x, layer.weights.in(parameters),
                                       parameters + layer.biases.offset, y);
  if (slopes.data)
    kernels<UnitKernels<T>>().activate_with_slopes(layer.activation, y, slopes);
  else
    kernels<UnitKernels<T>>().activate(layer.activation, y);
}

template <class T>
void SparseInput<T>::add_gradient(const RowLayer<T>& layer, View<T> deltas, T* gradient) const {
  kernels<SparseKernels<T>>().add_transposed(x, deltas, layer.weights.in(gradient));
  Product<T>(ones<T>(), deltas, layer.biases.in(gradient)).accumulate().run();
}

template <class T>
void SparseInput<T>::descend(const RowLayer<T>& layer, View<T> deltas, const Step<T>& step,
                             T* parameters, Index part, Index parts) const {
  constexpr Index lookahead = 3;
  Workspace& scratch = thread_scratch();
  const Workspace::Frame frame(scratch);
  const auto [cells, inputs] = by_input(x, !filled_shares, part, parts, scratch);
  const View<T> weights = layer.weights.in(parameters),
                gradient = scratch.matrix<T>(1, layer.units);
  UpdateRule<T> rule = step.rule_for(layer.weights);
  const T decay = rule.decay;
  for (Index k = 0; k < cells.rows; ++k) {
    if (filled_shares) {
      prefetch_with_moments(weights.row(inputs[std::min(k + lookahead, cells.rows - 1)]),
                            layer.units, rule);
      rule.decay = decay * T(lazy_decay_factor(filled_shares[inputs[k]], x.rows));
    }
    kernels<SparseKernels<T>>().multiply(cells.slice({k, 1}), deltas, nullptr, gradient);
    kernels<ProductKernels<T>>().update(rule, gradient, weights.slice({inputs[k], 1}));
  }
  if (part == 0)
    Product<T>(ones<T>(), deltas, layer.biases.in(parameters))
        .update(step.rule_for(layer.biases))
        .run();
}

template struct SparseInput<float>;
template struct SparseInput<double>;

}  // namespace ncfast
