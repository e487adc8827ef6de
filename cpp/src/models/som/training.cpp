// The batch and online rules of a map, and their schedule.
#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "data/by_rows.hpp"
#include "data/remote.hpp"
#include "data/row_order.hpp"
#include "linalg/eigen.hpp"
#include "models/som/neighborhood.hpp"
#include "models/som/state.hpp"
#include "search/convergence_test.hpp"
#include "search/start.hpp"

namespace ncfast {
namespace {

constexpr Index batch_passes = 20;
constexpr Index settling_passes = 80;  // The most that a batch fit adds at the final radius.
constexpr double online_steps_per_unit = 500, streamed_steps_per_unit = 100;
constexpr double least_streamed_rows = 400;  // A stream is taken to be at least this long.

double scheduled(const std::vector<double>& ends, Decay decay, double progress) {
  const double start = ends.front(), end = ends.back();
  if (progress >= 1 || start == end) return end;
  switch (decay) {
    case Decay::linear: return start + progress * (end - start);
    case Decay::inverse: return 1 / ((1 - progress) / start + progress / end);
    default: return start * std::pow(end / start, progress);
  }
}

// Adding up equal steps must reach the end, whatever their rounding.
double advanced(double progress, double step) {
  return progress + step > 1 - 1e-9 ? 1 : progress + step;
}

void choose_schedule(const SomOptions& options, const Lattice& lattice, SomStructure& structure) {
  const bool bubble = options.neighborhood == Neighborhood::bubble;
  const double last = bubble ? 1 : 0.5;
  // A start that is not yet in order needs a radius that spans the map.
  const bool ordered =
      options.init == SomInit::pca && options.n_init.value_or(1) == 1 && !lattice.toroidal();
  const double first = std::max(lattice.width() / (bubble || !ordered ? 2 : 4), last);
  const auto settle = [](std::vector<double>& ends, const Auto<std::vector<double>>& given,
                         std::vector<double> automatic) {
    if (given || ends.empty())
      ends = given ? std::vector{given->front(), given->back()} : automatic;
  };
  settle(structure.sigma, options.sigma, {first, last});
  settle(structure.learning_rate, options.learning_rate, {0.3, 0.01});
}

// Each unit becomes the mean of all rows, weighted by h(winner, unit). One that no row reaches
// stays.
template <class T>
Array<double> smoothed_means(const VoronoiSums& sums, Missing missing,
                             const NeighborhoodFunction<T>& neighborhood, double sigma,
                             Array<double> codebook) {
  const Index units = codebook.rows(), features = codebook.cols();
  const bool has_missing = missing == Missing::allow;
  PaddedMatrix<double> cells(units, features + (has_missing ? features : 1));
  for (Index k = 0; k < units; ++k) {
    for (Index j = 0; j < features; ++j) cells(k, j) = sums.sum(k, j);
    for (Index j = 0; features + j < cells.cols(); ++j) cells(k, features + j) = sums.present(k, j);
  }
  const PaddedMatrix<double> smooth = neighborhood.smooth(cells, sigma);
  const double negligible = 1e-200 * sums.total_weight();
  for (Index k = 0; k < units; ++k)
    for (Index j = 0; j < features; ++j) {
      const double weight = smooth(k, features + (has_missing ? j : 0));
      if (weight > negligible) codebook(k, j) = smooth(k, j) / weight;
    }
  return codebook;
}

template <class T>
class MapTrainer {
 public:
  MapTrainer(const SomOptions& options, const Dataset& data, const Scaling& scaling,
             Missing missing, SomState<T>& map)
      : options_(options),
        data_(data),
        scaling_(scaling),
        missing_(missing),
        map_(map),
        neighborhood_(*map.lattice, options.neighborhood) {}

  /// Returns the mean distance before the update.
  double batch_pass() {
    const VoronoiSums sums = voronoi_sums(data_, scaling_, map_.codebook, missing_);
    const double loss = sums.mean_distance();
    const double sigma = scheduled(map_.structure.sigma, options_.decay, map_.progress);
    replace_codebook(smoothed_means(sums, missing_, neighborhood_, sigma, map_.codebook.values()));
    return loss;
  }

  /// Covers `span` of the schedule. Returns the mean distance of the rows as they were met.
  double online_pass(double span) {
    Prototypes<T> units(map_.codebook.values().view(), map_.codebook.metric());
    const Index count = data_.samples.size();
    RowOrder order(data_.samples, data_.x.cols, options_.shuffle, map_.random);
    map_.rows_seen += double(count);
    map_.weight_seen += data_.samples.total_weight();
    const double mean_weight = map_.weight_seen / map_.rows_seen;

    double distance = 0, total = 0;
    const Index block_size = block_rows(20 * map_.codebook.work_per_row());
    walk_blocks({0, count}, block_size, [&](Range block, Workspace& scratch) {
      const Selection dealt = order.take(block.count);
      const View<T> rows = gather<T>(data_.x, dealt, scaling_, scratch, missing_);
      T* for_units = scratch.take<T>(units.size());
      Winner<T> coming;
      for (Index i = 0; i < block.count; ++i) {
        const Winner<T> winner = coming.index < 0 ? units.nearest(rows.row(i), for_units) : coming;
        if (winner.index < 0) continue;
        const double weight = data_.samples.weight(dealt[i]);
        const double now = map_.progress + span * double(block.first + i) / double(count);
        const double sigma = scheduled(map_.structure.sigma, options_.decay, now);
        const double rate = scheduled(map_.structure.learning_rate, options_.decay, now);
        neighborhood_.around(winner.index, sigma, std::min(rate * weight / mean_weight, 1.0),
                             for_units);
        coming = units.move_all(rows.row(i), for_units, rows.row(std::min(i + 1, block.count - 1)));
        distance += weight * winner.distance;
        total += weight;
      }
    });
    replace_codebook(units.values());
    return total > 0 ? distance / total : 0;
  }

  /// The root mean square move of a coordinate in the last pass.
  double movement() const { return movement_; }

 private:
  void replace_codebook(Array<double> values) {
    movement_ =
        (values.eigen() - map_.codebook.values().eigen()).norm() / std::sqrt(double(values.size()));
    map_.codebook = Codebook<T>(std::move(values), map_.codebook.metric());
  }

  const SomOptions& options_;
  const Dataset& data_;
  const Scaling& scaling_;
  Missing missing_;
  SomState<T>& map_;
  NeighborhoodFunction<T> neighborhood_;
  double movement_ = 0;
};

// The number of passes like this one that the schedule lasts.
double schedule_length(const SomOptions& options, Start start, Index units, Index rows) {
  if (const Auto<Index> given = options.decay_passes ? options.decay_passes : options.max_iter)
    return double(*given);
  if (start == Start::partial)
    return std::max(streamed_steps_per_unit * double(units) / double(rows), 1.0);
  if (options.algorithm == SomAlgorithm::batch) return batch_passes;
  return std::min(std::ceil(online_steps_per_unit * double(units) / double(rows)), 1000.0);
}

Scaling choose_scaling(const SomOptions& options, const Moments& moments) {
  if (options.standardize) return moments.standardizing();
  const bool about_origin = options.metric == Metric::dot || options.metric == Metric::cosine;
  return about_origin ? Scaling(length(moments.mean)) : moments.centring();
}

template <class T>
struct Run {
  SomState<T> map;
  Report report;
};

template <class T>
void run_schedule(const SomOptions& options, const Dataset& data, const Scaling& scaling,
                  Missing missing, Start start, Driver& driver, Run<T>& run) {
  SomState<T>& map = run.map;
  const bool partial = start == Start::partial;
  const bool online = partial || options.algorithm == SomAlgorithm::online;
  const double passes = schedule_length(options, start, map.lattice->size(), data.samples.size());
  const double spread = std::sqrt(mean_variance(map.moments, scaling));
  const auto constant = [](const std::vector<double>& ends) { return ends.front() == ends.back(); };
  const bool steady =
      constant(map.structure.sigma) && (!online || constant(map.structure.learning_rate));
  // The online rule never comes to rest, so by default it ends with its schedule.
  const bool ends_with_schedule = online && !partial && !options.max_iter;

  const Dataset rows = online && options.shuffle ? ready_to_shuffle(data) : data;
  MapTrainer<T> trainer(options, rows, scaling, missing, map);
  ConvergenceTest convergence(driver.limits());
  Loop loop;
  loop.on_plateau = [] { return true; };  // The loss rises and falls with the radius.
  loop.pass = [&](Index) {
    // The first batch pass is at the start of the schedule, and the last at its end.
    if (!online && passes == 1) map.progress = 1;
    const bool settled = steady || map.progress == 1;
    const double loss = online ? trainer.online_pass(1 / passes) : trainer.batch_pass();
    map.progress = advanced(map.progress, 1 / (online ? passes : std::max(passes - 1, 1.0)));
    if (ends_with_schedule && map.progress == 1) return Pass{loss, "schedule"};
    return Pass{
        loss, settled && !partial ? convergence.stop_reason(trainer.movement(), spread) : nullptr};
  };
  driver.run(loop, run.report);
}

}  // namespace

template <class T>
SomState<T> train_map(const SomOptions& options, const Dataset& data, Start start,
                      const SomState<T>* previous, Scaling& scaling, Report& report) {
  const bool partial = start == Start::partial;
  if (options.algorithm == SomAlgorithm::online)
    require_local(data.samples, "algorithm='online'", "use algorithm='batch'");
  const Moments moments = measure(data.x, data.samples, Missing::allow);
  const auto [least, most] = std::minmax_element(moments.weight.begin(), moments.weight.end());
  if (!previous || !partial) require_known_rows(*most);
  // Counting missing values doubles the sums. Only unweighted counts are exact enough to rule them
  // out.
  const bool complete = !data.samples.weighted() && *least == double(data.samples.size());
  const Missing missing = complete ? Missing::refuse : Missing::allow;

  SomState<T> common;
  if (previous) {
    require_same_map(options, previous->structure);
    common = *previous;
  } else {
    common.random = Random::from_seed(options.random_state);
  }
  if (!previous || warms_up(common.moments, start)) {
    common.moments.merge(moments);
    const Scaling old = std::exchange(scaling, choose_scaling(options, common.moments));
    if (previous)
      common.codebook =
          Codebook<T>(to_scaled(to_raw(common.codebook.values(), old), scaling), options.metric);
  }
  const double known = data.samples.count() * *most / data.samples.total_weight();
  const double count = partial ? std::max(known, least_streamed_rows) : known;

  const bool one_start = previous || partial || !options.initial_codebook.empty();
  const Index most_passes = options.decay_passes.value_or(
                                options.algorithm == SomAlgorithm::batch ? batch_passes : 1000) +
                            settling_passes;
  Driver driver(options, {most_passes, 1e-3, 1, 1}, partial);
  SomInit init = options.init;
  const auto attempt = [&] {
    Run<T> run{common, report};
    if (!previous) {
      run.map.random = common.random.fork();
      // There is only one start by PCA, so further runs take random rows, on the same lattice.
      start_map(run.map, options, std::exchange(init, SomInit::random), data, scaling, count);
      common.lattice = run.map.lattice;
      common.structure = run.map.structure;
    }
    choose_schedule(options, *run.map.lattice, run.map.structure);
    run_schedule(options, data, scaling, missing, start, driver, run);
    if (!one_start && driver.limits().n_init > 1)
      run.report.loss = voronoi_sums(data, scaling, run.map.codebook, missing).mean_distance();
    return run;
  };
  Run<T> best = one_start ? attempt() : driver.best_of(attempt);
  report = std::move(best.report);
  return std::move(best.map);
}

template SomState<float> train_map(const SomOptions&, const Dataset&, Start, const SomState<float>*,
                                   Scaling&, Report&);
template SomState<double> train_map(const SomOptions&, const Dataset&, Start,
                                    const SomState<double>*, Scaling&, Report&);

}  // namespace ncfast
