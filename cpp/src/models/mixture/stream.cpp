#include "models/mixture/stream.hpp"

#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "io/sizes.hpp"
#include "linalg/eigen.hpp"
#include "models/mixture/inference.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;

int refit_number(Index rows) {
  return rows == 0 ? -1 : int(refits_per_doubling * std::log2(double(rows)));
}

template <class T>
void hold_rows(MixtureState<T>& state, const Dataset& batch, const RowIds& rows) {
  const Scaling unscaled(batch.x.cols);
  walk_blocks({0, length(rows)}, 96, [&](Range block, Workspace& scratch) {
    const Selection some(rows.data() + block.first, block.count);
    const View<double> x = gather<double>(batch.x, some, unscaled, scratch, Missing::allow);
    for (Index i = 0; i < x.rows; ++i) {
      if (std::all_of(x.row(i), x.row(i) + x.cols, [](double cell) { return std::isnan(cell); }))
        continue;
      state.held_cells.insert(state.held_cells.end(), x.row(i), x.row(i) + x.cols);
      state.held_weights.push_back(batch.samples.weight(some[i]));
    }
  });
}

// Draws from the mixture take the place of the rows that its file left out. They are made in
// double, as raw values may lie too far from zero for a float.
template <class T>
void hold_stand_ins(MixtureState<T>& state, Index count) {
  const Density<double> density(state.gaussians(), state.density.scaling());
  Array<double> rows = draw(density, count, Random(std::uint64_t(count)).fork()).x;
  for (const Index j : state.unseen_columns) rows.eigen().col(j).setConstant(std::nan(""));
  state.held_cells.assign(rows.begin(), rows.end());
  state.held_weights.assign(count, state.weight / double(count));
  state.rows_left_out = 0;
  state.unseen_columns.clear();
}

// Those that are NaN in all the rows that are held, or were.
template <class T>
std::vector<Index> find_unseen_columns(const MixtureState<T>& state) {
  if (state.held_weights.empty()) return state.unseen_columns;
  const Eigen::Map<const RowMajorMatrix<double>> held(
      state.held_cells.data(), length(state.held_weights), state.gaussians().features());
  std::vector<Index> unseen;
  for (Index j = 0; j < held.cols(); ++j)
    if (held.col(j).array().isNaN().all()) unseen.push_back(j);
  return unseen;
}

template <class T>
void refit(MixtureState<T>& state, const GaussianMixtureOptions& options, const Scaling& scaling,
           Random& random) {
  const Index rows = length(state.held_weights), features = scaling.size();
  const Dataset held{View<const double>{state.held_cells.data(), rows, features, features},
                     {},
                     Samples(rows, state.held_weights),
                     {},
                     {}};

  IterativeOptions unwatched;
  unwatched.n_init = options.n_init;
  Driver driver(unwatched, stream_refit);
  static_cast<FittedMixture<T>&>(state) =
      MixtureFitter<T>(options, held, scaling, driver, random).fit();
}

// Stepwise EM: the batch is pooled with rows that stand for the present mixture. They are fewer
// than those seen, since early rows were shared out by a worse mixture. At least
// a warm-up's worth of rows is remembered.
template <class T>
void step(MixtureState<T>& state, const GaussianMixtureOptions& options, const Dataset& batch) {
  MixtureSums sums = mixture_sums(batch, state.density, state.floor);
  if (sums.weight() == 0) return;
  const double seen = state.weight;
  const double least = double(rows_to_keep(options)) * sums.weight() / double(batch.samples.size());
  const double fading = std::pow(seen, step_decay) * std::pow(sums.weight(), 1 - step_decay);
  add_remembered_rows(sums, state.gaussians(), state.floor,
                      std::min(seen, std::max(least, fading)));
  state.set_floor(options.reg_covar);
  state.density = {maximise<T>(state.gaussians(), sums, state.floor), state.density.scaling()};
  state.weight += sums.weight();
  state.log_jacobian = sums.log_jacobian() / sums.weight();
  state.report.loss = sums.loss();
}

}  // namespace

template <class T>
void MixtureState<T>::write(Record& record) const {
  FittedMixture<T>::write(record);
  // Arrays in a record are finite, so the missing values are stored apart.
  std::vector<double> cells = held_cells;
  std::vector<std::uint8_t> is_missing;
  for (double& cell : cells)
    if (is_missing.emplace_back(std::isnan(cell))) cell = 0;
  Record held;
  held.set_vector("cells", cells);
  held.set_vector("gaps", is_missing);
  held.set_vector("weights", held_weights);
  record.set_child("unsaved", std::move(held));
  record.set_integer("held_rows", length(held_weights) + rows_left_out);
  const std::vector<Index> unseen = find_unseen_columns(*this);
  if (!unseen.empty()) record.set_vector("unseen_columns", unseen);
}

template <class T>
MixtureState<T> MixtureState<T>::read(const Record& record, const Scaling& scaling) {
  MixtureState state{FittedMixture<T>::read(record, scaling), {}, {}, 0, {}};
  if (record.has("unsaved") && !std::holds_alternative<std::monostate>(record.at("unsaved"))) {
    const Record& held = record.child("unsaved");
    state.held_weights = held.vector<double>("weights");
    const Index cells = length(state.held_weights) * scaling.size();
    state.held_cells = held.vector<double>("cells", cells);
    const std::vector<std::uint8_t> is_missing = held.vector<std::uint8_t>("gaps", cells);
    for (Index i = 0; i < cells; ++i)
      if (is_missing[i]) state.held_cells[i] = std::nan("");
  }
  if (state.held_weights.empty()) state.rows_left_out = record.integer("held_rows", 0, 1 << 30);
  if (record.has("unseen_columns"))
    state.unseen_columns = read_sizes(record, "unseen_columns", 0, scaling.size() - 1);
  return state;
}

template <class T>
MixtureState<T> learn_batch(const GaussianMixtureOptions& options, const Dataset& batch,
                            const MixtureState<T>* previous) {
  MixtureState<T> state = previous ? *previous : MixtureState<T>{};
  if (previous) require_same_shape(options, state.gaussians());
  const Index wanted = rows_to_keep(options);
  if (state.rows_left_out > 0) hold_stand_ins(state, std::min(state.rows_left_out, wanted));
  const Index before = length(state.held_weights);
  if (previous && before == 0) {
    step(state, options, batch);
    return state;
  }
  Random random = Random::from_seed(options.random_state);
  const double weight_before = state.weight;
  const RowIds drawn = draw_rows(batch.samples, wanted, random);
  hold_rows(state, batch, drawn);
  const Index held = length(state.held_weights);
  require(held > 0, "every row of X is all NaN, so there is nothing to start from");

  const bool overflows = length(drawn) < batch.samples.size(), warm = overflows || held >= wanted;
  const bool refits = warm || refit_number(held) > refit_number(before);
  if (refits) refit(state, options, batch.scaling(), random);
  if (overflows) state.weight = weight_before;
  if (overflows || !refits) step(state, options, batch);
  if (warm) state.held_cells = state.held_weights = {};
  return state;
}

template struct MixtureState<float>;
template struct MixtureState<double>;
template MixtureState<float> learn_batch(const GaussianMixtureOptions&, const Dataset&,
                                         const MixtureState<float>*);
template MixtureState<double> learn_batch(const GaussianMixtureOptions&, const Dataset&,
                                          const MixtureState<double>*);

}  // namespace ncfast
