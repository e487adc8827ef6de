#include <ncfast/committee.hpp>
#include <ncfast/mlp.hpp>

#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "data/balance.hpp"
#include "data/classes.hpp"
#include "data/rows.hpp"
#include "data/split.hpp"
#include "io/fields.hpp"
#include "kernels/product.hpp"
#include "models/ensemble/search.hpp"
#include "train/trainer.hpp"

namespace ncfast {
namespace {

// For each table row, `weigh(row, times drawn)`. Each class is drawn from on its own, so that no
// member misses one.
template <class Weigh>
Table draw_weights(const Dataset& data, const Samples& samples, Random& random, Weigh weigh) {
  const Strata strata(data, samples);
  std::vector<std::uint8_t> times(samples.size());  // Class by class.
  std::vector<Index> next;
  Index first = 0;
  for (const Index size : strata.sizes()) {
    for (Index draw = 0; draw < size; ++draw) ++times[first + random.below(size)];
    next.push_back(std::exchange(first, first + size));
  }
  const Selection rows = samples.rows();
  std::vector<decltype(weigh(0, 0))> weights(data.x.rows);
  for (Index i = 0; i < rows.count; ++i)
    if (const std::uint8_t drawn = times[next[strata.of(rows[i])]++])
      weights[rows[i]] = weigh(rows[i], drawn);
  return Table::owning(std::move(weights));
}

template <class T>
Samples bootstrap(const Dataset& data, const Samples& samples, Random& random) {
  const auto counted = [](Index, std::uint8_t times) { return times; };
  const auto weighed = [&](Index row, int times) {
    return positive_as<T>(times * samples.weight(row));
  };
  return Samples(data.x.rows, samples.weighted() ? draw_weights(data, samples, random, weighed)
                                                 : draw_weights(data, samples, random, counted));
}

// Each bootstrapped member in training holds its own weights and list of rows. On a large table, so
// few train at once that those take a twelfth of its size at most.
template <class T>
Index most_at_once(const Dataset& data) {
  const double rows = double(data.x.rows), each = data.samples.weighted() ? sizeof(T) + 4 : 5;
  const double table = rows * double(data.x.cols * element_bytes(data.x.dtype));
  return std::max<Index>(1, Index(std::max(128e6, table / 12) / (each * rows)));
}

template <class T>
double mean_squared_error(const MemberTrainer<T>& trainer, const RowModel<T>& member,
                          const Samples& samples) {
  const auto add = [&](Range block, double* sum, Workspace& scratch) {
    const Selection rows = samples.rows().slice(block);
    T* errors = scratch.take<T>(rows.count);
    trainer.errors(member, rows, errors, scratch);
    for (Index i = 0; i < rows.count; ++i) *sum += samples.weight(rows[i]) * errors[i] * errors[i];
  };
  return sum_blocks(samples.size(), 1, member.work_per_row(), add)[0] / samples.total_weight();
}

// C(a, b) sums the products of the errors of members a and b, so weights w have the error w'Cw.
template <class T>
Array<double> error_products(const Members<T>& members, const Dataset& data,
                             const Scaling& targets) {
  const Index count = members.size(), columns = members.columns, stride = padded<double>(count);
  const double work = members.work_per_row() + 2.0 * double(columns * count * stride);
  const auto add = [&](Range block, double* sums, Workspace& scratch) {
    const Selection rows = data.samples.rows().slice(block);
    const View<double> wanted = scratch.matrix<double>(rows.count, columns);
    if (data.classes.size() > 0)
      gather_one_hot(data.y, rows, wanted);
    else
      gather(data.y, rows, targets, wanted, Missing::refuse, "y_val");
    const View<T> predicted = scratch.matrix<T>(rows.count, count * columns);
    members.predictions(Combination::average, data.x, rows, predicted, scratch);
    const View<double> errors = scratch.matrix<double>(rows.count * columns, count);
    clear(errors);
    for (Index i = 0; i < rows.count; ++i) {
      const double root = std::sqrt(data.samples.weight(rows[i]));
      for (Index m = 0; m < count; ++m)
        for (Index j = 0; j < columns; ++j)
          errors(i * columns + j, m) =
              root * (targets.apply(predicted(i, m * columns + j), j) - wanted(i, j));
    }
    Product<double>(transposed(errors), errors, {sums, count, count, stride}).accumulate().run();
  };
  const Buffer<double> sums = sum_blocks(data.samples.size(), count * stride, work, add);
  return Array<double>(View<const double>{sums.data(), count, count, stride});
}

// Minimises w'Cw over weights >= 0 that sum to 1. Each step moves the best amount of weight from
// the member with the highest slope Cw to that with the lowest; at the optimum they are level.
std::vector<double> best_mixture(const Array<double>& c) {
  const Index count = c.rows();
  std::vector<double> w(count, 1 / double(count)), slope(count);
  for (Index a = 0; a < count; ++a)
    for (Index b = 0; b < count; ++b) slope[a] += c(a, b) * w[b];
  for (Index step = 0; step < 10'000 * count; ++step) {
    if (step % 256 == 0) check_interrupt();
    const Index to = std::min_element(slope.begin(), slope.end()) - slope.begin();
    Index from = to;
    for (Index m = 0; m < count; ++m)
      if (w[m] > 0 && slope[m] > slope[from]) from = m;
    const double gap = slope[from] - slope[to];
    if (!(gap > 1e-10 * std::abs(slope[from]))) break;
    const double curvature = c(from, from) + c(to, to) - 2 * c(from, to);
    const double moved = gap < curvature * w[from] ? gap / curvature : w[from];
    w[from] -= moved;
    w[to] += moved;
    for (Index m = 0; m < count; ++m) slope[m] += moved * (c(to, m) - c(from, m));
  }
  return w;
}

// Members fit their own rows too well for those to show whose errors cancel.
Split split_for_weights(const CommitteeOptions& options, const Dataset& data, Random& random) {
  const std::uint64_t seed = random.bits();
  if (options.weights == CommitteeWeights::equal || data.validation) return {data.samples, {}};
  require(data.samples.size() > std::max<Index>(1, data.classes.size()),
          "weights='optimal' has no rows to hold out of ", data.samples.size(),
          " samples; pass a validation set or use equal weights");
  return split_samples(data, options.validation_fraction, seed);
}

template <class T>
Members<T> train_committee(const CommitteeOptions& options, const Model& fallback,
                           const Dataset& data, Report& report) {
  const Index kinds = length(options.estimator);
  const Index count = options.n_estimators.value_or(kinds > 1 ? kinds : 10);
  require(count >= kinds, "n_estimators is ", count, ", but estimator lists ", kinds, " models");
  const bool optimal = options.weights == CommitteeWeights::optimal;
  if (optimal)
    require_memory(32.0 * double(count * count), "weights='optimal'", "use fewer members");
  const MemberTrainer<T> trainer(options, data);
  for (const auto& prototype : options.estimator) trainer.require_suitable(*prototype);

  Random random = Random::from_seed(options.random_state);
  const Split split = split_for_weights(options, data, random);
  std::vector<Random> generators;
  for (Index m = 0; m < count; ++m) generators.push_back(random.fork());

  Members<T> members;
  members.columns = trainer.columns();
  members.models.resize(count);
  members.errors.resize(count);
  const auto train_member = [&](Index m) {
    members.models[m] = trainer.train(
        kinds > 0 ? *options.estimator[m % kinds] : fallback,
        options.bootstrap ? bootstrap<T>(data, split.training, generators[m]) : split.training,
        generators[m]);
    members.errors[m] = mean_squared_error(trainer, *members.models[m], data.samples);
  };
  // All members train at once, unless someone wants to watch them.
  constexpr double ample_work = 1e12;
  const bool watched = options.callback || options.max_time;
  const Index threads = threads_for(ample_work);
  const Index room = options.bootstrap ? most_at_once<T>(data) : threads;
  const Index at_once = watched || room < threads ? std::min(threads, room) : count;
  report = trainer.run(count, [&](Index m) {
    if (!members.models[m])
      parallel_for(std::min(count - m, at_once), ample_work,
                   [&](Index next) { train_member(m + next); });
    return Pass{members.errors[m]};
  });
  members.models.resize(report.n_iter);
  members.errors.resize(report.n_iter);

  members.weights.assign(members.size(), 1 / double(members.size()));
  if (optimal) {
    Dataset held_out = data.validation ? *data.validation : data;
    if (!data.validation) held_out.samples = split.validation;
    members.weights = best_mixture(error_products(members, held_out, trainer.targets()));
  }
  return members;
}

template <class Default>
Prototypes committee_prototypes(const CommitteeOptions& options) {
  return options.estimator.empty() ? Prototypes{std::make_shared<Default>()} : options.estimator;
}

// A few members show nearly all that averaging gains, so the committee's own trial has no more.
template <class T>
Settlement<T> search_committee(const CommitteeOptions& options, const Prototypes& prototypes,
                               Trials<T>& trials) {
  constexpr Index trial_members = 3;
  Record settled = settle_members(options, prototypes, trials);
  Record changes = with_members_encoding(settled);
  changes.set_integer(
      "n_estimators",
      std::max(length(prototypes),
               std::min(trial_members, options.n_estimators.value_or(trial_members))));
  return {trials.run(changes), std::move(settled)};
}

}  // namespace

void CommitteeOptions::describe(Fields& fields) {
  EnsembleOptions::describe(fields);
  fields.plain("estimator", estimator);
  fields.automatic("n_estimators", n_estimators, at_least(1).at_most(most_members));
  fields.plain("bootstrap", bootstrap);
  fields.plain("weights", weights, Names{"equal", "optimal"});
  fields.plain("validation_fraction", validation_fraction, above(0).below(1));
}

template <class T>
void CommitteeClassifier<T>::train(const Dataset& data, Start) {
  this->adopt(train_committee<T>(this->options, MlpClassifier<T>(), data, this->report_));
}

template <class T>
void CommitteeRegressor<T>::train(const Dataset& data, Start) {
  this->adopt(train_committee<T>(this->options, MlpRegressor<T>(), data, this->report_));
}

template <class T>
bool CommitteeClassifier<T>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  return plan_member_trials<T>(committee_prototypes<MlpClassifier<T>>(this->options), data, plan);
}

template <class T>
Settlement<T> CommitteeClassifier<T>::search(Trials<T>& trials) const {
  return search_committee(this->options, committee_prototypes<MlpClassifier<T>>(this->options),
                          trials);
}

template <class T>
bool CommitteeRegressor<T>::plan_trials(const Dataset& data, TrialPlan& plan) const {
  return plan_member_trials<T>(committee_prototypes<MlpRegressor<T>>(this->options), data, plan);
}

template <class T>
Settlement<T> CommitteeRegressor<T>::search(Trials<T>& trials) const {
  return search_committee(this->options, committee_prototypes<MlpRegressor<T>>(this->options),
                          trials);
}

template class CommitteeClassifier<float>;
template class CommitteeClassifier<double>;
template class CommitteeRegressor<float>;
template class CommitteeRegressor<double>;

}  // namespace ncfast
