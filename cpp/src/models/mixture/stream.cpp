#include "models/mixture/stream.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/rows.hpp"
#include "io/sizes.hpp"
#include "linalg/eigen.hpp"

namespace ncfast {
namespace {

using namespace mixture_tuning;

int refit_number(double rows) {
  return rows == 0 ? -1 : int(refits_per_doubling * std::log2(rows + 0.5));
}

// A fit from scratch to `data`, which stands for all the rows so far. Unless it is `needed`, it
// replaces the present mixture only if it is clearly better.
template <class T>
void refit(MixtureState<T>& state, const GaussianMixtureOptions& options, const Dataset& data,
           const Scaling& scaling, bool needed, Random& random) {
  IterativeOptions unwatched;
  unwatched.n_init = options.n_init;
  Driver driver(unwatched, stream_refit);
  const double rows = state.sketch.rows();
  FittedMixture<T> fresh = MixtureFitter<T>(options, data, scaling, driver, random, rows).fit();
  state.surprise = 0;
  if (!needed) {
    const auto count = [](const auto& mixture) {
      return double(mixture.gaussians().n_parameters());
    };
    const double penalty = (count(fresh) - count(state)) * std::log(rows) / (2 * rows);
    const double overfit = count(fresh) / double(data.samples.size());
    const double gain = mixture_sums(data, state.density).loss() - fresh.report.loss;
    if (gain < penalty + overfit + least_refit_gain) return;
  }
  static_cast<FittedMixture<T>&>(state) = std::move(fresh);
  state.usual_loss = state.report.loss + state.log_jacobian;
}

// Stepwise EM: the batch is pooled with rows that stand for the present mixture. They are fewer
// than those seen, since early rows were shared out by a worse mixture, but at least a warm-up's
// worth. The weights forget nothing, or a cluster that came early would fade away.
template <class T>
void step(MixtureState<T>& state, const GaussianMixtureOptions& options, const Dataset& batch) {
  MixtureSums sums = mixture_sums(batch, state.density, state.floor);
  const double seen = state.weight, added = sums.weight();
  if (added == 0) return;
  const auto rows = double(batch.samples.size());
  const double least = double(warm_up_rows_of(options)) * added / rows;
  const double fading = std::pow(seen, step_decay) * std::pow(added, 1 - step_decay);
  const double memory = std::min(seen, std::max(least, fading));
  add_remembered_rows(sums, state.gaussians(), state.floor, memory);
  state.set_floor(options.reg_covar);
  Gaussians next = state.step(sums, state.sketch.rows());
  map(next.weights) =
      ((memory + added) * map(next.weights) + (seen - memory) * map(state.gaussians().weights)) /
      (seen + added);
  state.density = {std::move(next), state.density.scaling()};
  state.weight += added;
  state.log_jacobian = sums.log_jacobian() / added;
  state.report.loss = sums.loss();

  const double excess = sums.loss() + state.log_jacobian - state.usual_loss;
  state.surprise = std::max(0.0, state.surprise + rows * (excess - tolerated_nats));
  state.usual_loss += excess * added / (memory + added);
}

}  // namespace

template <class T>
void MixtureState<T>::write(Record& record) const {
  FittedMixture<T>::write(record);
  if (sketch.rows() == 0) return;
  Sketch hidden = sketch;
  hidden.hide_rows(this->density.scaling());
  Record stream = hidden.record();
  stream.set_number("usual_loss", usual_loss);
  stream.set_number("surprise", surprise);
  record.set_child("sketch", std::move(stream));
}

template <class T>
MixtureState<T> MixtureState<T>::read(const Record& record, const Scaling& scaling) {
  MixtureState state{FittedMixture<T>::read(record, scaling), {}};
  if (record.has("sketch")) {
    const Record& stream = record.child("sketch");
    state.sketch = Sketch::read(stream, state.gaussians());
    state.usual_loss = stream.number("usual_loss");
    state.surprise = stream.number("surprise");
  } else if (const Index rows =
                 record.has("held_rows") ? record.integer("held_rows", 0, 1 << 30) : 0) {
    // A stream of format 1, in its warm-up.
    std::vector<Index> unseen;
    if (record.has("unseen_columns"))
      unseen = read_sizes(record, "unseen_columns", 0, scaling.size() - 1);
    state.sketch = {state.gaussians(), scaling, double(rows), state.weight, unseen};
  }
  return state;
}

template <class T>
MixtureState<T> learn_batch(const GaussianMixtureOptions& options, const Dataset& batch,
                            const MixtureState<T>* previous) {
  MixtureState<T> state = previous ? *previous : MixtureState<T>{};
  const Scaling& scaling = batch.scaling();
  const Index warm_up = warm_up_rows_of(options);
  if (previous) state.adopt_constraints(options);
  if (previous && state.sketch.rows() == 0) {
    state.sketch = {
        state.gaussians(), scaling, std::max(state.weight, double(warm_up)), state.weight, {}};
    state.usual_loss = state.report.loss + state.log_jacobian;
  }
  const double before = std::round(state.sketch.rows());
  Random random(Random::from_seed(options.random_state).bits() + std::uint64_t(before));
  const CovarianceType type = layout_of(*options.covariance_type);
  require_room_for_mixture(sketch_groups(options), scaling.size(), type);
  state.sketch.add(batch, is_dense(type), sketch_groups(options), sketched_batch * warm_up, random);
  const double rows = std::round(state.sketch.rows());
  require(rows > 0, "every row of X is all NaN, so there is nothing to start from");

  if (!previous) {
    refit(state, options, batch, scaling, true, random);
  } else {
    step(state, options, batch);
    const bool young = before < double(warm_up);
    if (refit_number(rows) > refit_number(before) || (young && rows >= double(warm_up)) ||
        state.surprise > least_surprise + least_refit_gain * rows) {
      const Index count = stand_ins_per_row * Index(std::clamp(rows, 50.0, double(warm_up)));
      refit(state, options, state.sketch.stand_ins(count, type, scaling, random), scaling, young,
            random);
    }
  }
  // A group could never form from batches of a row or two, were it merged away after each.
  if (double(batch.samples.size()) >= least_hiding_rows) state.sketch.hide_rows(scaling);
  return state;
}

template struct MixtureState<float>;
template struct MixtureState<double>;
template MixtureState<float> learn_batch(const GaussianMixtureOptions&, const Dataset&,
                                         const MixtureState<float>*);
template MixtureState<double> learn_batch(const GaussianMixtureOptions&, const Dataset&,
                                          const MixtureState<double>*);

}  // namespace ncfast
