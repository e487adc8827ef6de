#include "models/narx/narx_linear.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/linalg.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {
namespace {

std::vector<Index> from_to(Index first, Index last) {
  std::vector<Index> lags(last - first + 1);
  std::iota(lags.begin(), lags.end(), first);
  return lags;
}

std::vector<Index> listed(const Lags& lags) {
  if (const Index* count = std::get_if<Index>(&lags)) return from_to(1, *count);
  std::vector<Index> list = std::get<std::vector<Index>>(lags);
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
  return list;
}

struct Products {
  PaddedMatrix<double>
      gram;  ///< The upper triangle of Z'Z, where a row of Z is (1, inputs, targets).
  double rows;
};

template <class T>
Products sum_products(const NarxStructure& structure, const Array<T>& tape, const Samples& steps) {
  const Index inputs = structure.n_inputs(), size = 1 + inputs + structure.n_series;
  require_memory(16.0 * double(size) * double(size), "the linear path", "use fewer lags");
  Random fixed;
  const RowIds chosen = draw_rows(steps, least_squares_steps(inputs), fixed);
  const DelayLines delays(structure);
  PaddedMatrix<double> gram(size, size);
  walk_blocks({0, length(chosen)}, 256, [&](Range block, Workspace& scratch) {
    const View<double> z = scratch.matrix<double>(block.count, size);
    clear(z);
    for (Index i = 0; i < block.count; ++i) {
      const Index t = chosen[block.first + i];
      z(i, 0) = 1;
      delays.read(tape, t, z.row(i) + 1);
      std::copy_n(&tape(t, 0), structure.n_series, z.row(i) + 1 + inputs);
    }
    add_gram(z, gram.view());
  });
  // The lags of a smooth series are collinear, and a constant channel is all zeros.
  double largest = 1e-100;
  for (Index j = 1; j < size; ++j) largest = std::max(largest, gram(j, j));
  for (Index j = 1; j < size; ++j) gram(j, j) += 1e-9 * gram(j, j) + 1e-14 * largest;
  return {std::move(gram), double(chosen.size())};
}

// The factor's last rows are those of the residuals' own Gram matrix.
void factorise(PaddedMatrix<double>& gram) {
  require(cholesky(gram.view()), "the series is too large to square; use standardize=True");
}

// Akaike's criterion, with Hurvich and Tsai's correction for short series, on the given columns.
double akaike(const Products& products, const std::vector<Index>& columns, Index n_series) {
  const Index size = length(columns);
  PaddedMatrix<double> part(size, size);
  for (Index i = 0; i < size; ++i)
    for (Index j = i; j < size; ++j) part(i, j) = products.gram(columns[i], columns[j]);
  factorise(part);
  double misfit = 0;
  for (Index k = size - n_series; k < size; ++k) misfit += 2 * std::log(part(k, k));
  return misfit + 2.0 * double(n_series * size) / std::max(products.rows - double(size) - 1, 1.0);
}

}  // namespace

template <class T>
void choose_lags(const NarxOptions& options, const Tape<T>& tape, NarxStructure& structure) {
  const auto set_order = [&](Index order) {
    structure.lags = options.lags ? listed(*options.lags) : from_to(1, order);
    if (structure.n_exog > 0)
      structure.exog_lags = options.exog_lags ? listed(*options.exog_lags) : from_to(0, order);
  };
  std::vector<Index> lengths;
  for (const Range recording : tape.recordings) lengths.push_back(recording.count);
  std::sort(lengths.begin(), lengths.end());
  const auto [least, most] =
      plan_lags(tape.values.rows(), lengths[lengths.size() / 2], tape.values.cols());
  set_order(most);
  require(structure.n_inputs() > 0,
          "lags must not be empty, unless exog and exog_lags give inputs");
  require(lengths.back() > structure.reach(), "y has ", lengths.back(),
          " steps, but needs more than the longest lag, ", structure.reach());
  if (most == 1 || (options.lags && (options.exog_lags || structure.n_exog == 0))) return;

  const DelayLines delays(structure);
  const Products products =
      sum_products(structure, tape.values, steps_of(tape.predictable(structure.reach())));
  Index best = 0;
  double lowest = std::numeric_limits<double>::infinity();
  for (Index order = least; order <= most; ++order) {
    std::vector<Index> columns{0};
    for (Index j = 0; j < delays.size() + structure.n_series; ++j)
      if (j >= delays.size() || delays.lag(j) <= order ||
          (delays.channel(j) < structure.n_series ? options.lags : options.exog_lags))
        columns.push_back(1 + j);
    const double criterion = akaike(products, columns, structure.n_series);
    if (criterion < lowest) {
      lowest = criterion;
      best = order;
    }
  }
  set_order(best);
}

template <class T>
Array<double> fit_linear(const NarxStructure& structure, const Array<T>& tape,
                         const Samples& steps) {
  PaddedMatrix<double> factor = sum_products(structure, tape, steps).gram;
  factorise(factor);
  const Range known{0, 1 + structure.n_inputs()};
  const View<double> top = factor.view().slice(known);
  PaddedMatrix<double> weights(top.columns({known.count, structure.n_series}));
  solve_upper(top.columns(known), weights.view());
  return Array<double>(weights.view());
}

template void choose_lags(const NarxOptions&, const Tape<float>&, NarxStructure&);
template void choose_lags(const NarxOptions&, const Tape<double>&, NarxStructure&);
template Array<double> fit_linear(const NarxStructure&, const Array<float>&, const Samples&);
template Array<double> fit_linear(const NarxStructure&, const Array<double>&, const Samples&);

}  // namespace ncfast
