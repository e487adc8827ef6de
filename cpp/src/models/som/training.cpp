// The batch and online rules of a map, and their schedule.
#include <algorithm>
#include <cmath>

#include "base/blocks.hpp"
#include "data/by_rows.hpp"
#include "data/inputs.hpp"
#include "data/remote.hpp"
#include "data/row_order.hpp"
#include "linalg/eigen.hpp"
#include "models/som/neighborhood.hpp"
#include "models/som/state.hpp"
#include "search/start.hpp"
#include "train/fit.hpp"

namespace ncfast {
namespace {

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

// Each unit becomes the mean of all rows, weighted by h(winner, unit). One that no row reaches
// stays.
template <class T>
Array<double> smoothed_means(const VoronoiSums& sums, Missing missing,
                             const NeighborhoodFunction<T>& neighborhood, double sigma,
                             Array<double> codebook) {
  // Sums and weights are smoothed side by side. Without missing values one weight serves a unit.
  const Index features = codebook.cols(), weights = missing == Missing::allow ? features : 1;
  const Array<double> present = sums.present();
  PaddedMatrix<double> cells(codebook.rows(), features + weights);
  map(cells).leftCols(features) = map(sums.values());
  map(cells).rightCols(weights) = map(present).leftCols(weights);
  const PaddedMatrix<double> smooth = neighborhood.smooth(cells, sigma);

  const double negligible = 1e-200 * sums.total_weight();
  for (Index k = 0; k < codebook.rows(); ++k) {
    auto unit = map(codebook).row(k).array();
    const auto sum = map(smooth).row(k).head(features).array();
    const auto weight = map(smooth).row(k).tail(weights).array();
    if (weights > 1)
      unit = (weight > negligible).select(sum / weight, unit);
    else if (weight[0] > negligible)
      unit = sum / weight[0];
  }
  return codebook;
}

template <class T>
class MapTrainer {
 public:
  MapTrainer(const SomOptions& options, const Dataset& data, const Scaling& scaling,
             Missing missing, SomState<T>& som)
      : options_(options),
        data_(data),
        scaling_(scaling),
        missing_(missing),
        som_(som),
        neighborhood_(*som.lattice, options.neighborhood) {}

  /// Returns the mean distance before the update.
  double batch_pass() {
    const VoronoiSums sums = voronoi_sums(data_, scaling_, som_.codebook, missing_);
    const double loss = sums.mean_distance();
    som_.hits.resize(som_.codebook.size());
    const double per_weight = data_.samples.count() / data_.samples.total_weight();
    for (Index k = 0; k < length(som_.hits); ++k) som_.hits[k] = per_weight * sums.weight(k);
    const double sigma = scheduled(som_.structure.sigma, options_.decay, som_.progress);
    replace_codebook(smoothed_means(sums, missing_, neighborhood_, sigma, som_.codebook.values()));
    return loss;
  }

  /// Covers `span` of the schedule. Returns the mean distance of the rows as they were met.
  double online_pass(double span, bool streaming) {
    Prototypes<T> units(som_.codebook.values().view(), som_.codebook.metric());
    const Index count = data_.samples.size();
    RowOrder order(data_.samples, data_.x.cols, options_.shuffle, som_.random);
    som_.rows_seen += double(count);
    som_.weight_seen += data_.samples.total_weight();
    const double mean_weight = som_.weight_seen / som_.rows_seen;

    // A stream forgets the rows that it met while the units were elsewhere.
    som_.hits.resize(units.size());
    map(som_.hits) *= !streaming ? 0 : som_.progress < 1 ? std::exp(-hits_fading * span) : 1;
    const double row_weight = std::min(mean_weight, 1.0);

    double distance = 0, total = 0;
    const Index block_size = block_rows(20 * som_.codebook.work_per_row());
    walk_blocks({0, count}, block_size, [&](Range block, Workspace& scratch) {
      const Selection dealt = order.take(block.count);
      const View<T> rows = gather<T>(data_.x, dealt, scaling_, scratch, missing_);
      T* for_units = scratch.take<T>(units.size());
      Winner<T> coming;
      for (Index i = 0; i < block.count; ++i) {
        const Winner<T> winner = coming.index < 0 ? units.nearest(rows.row(i), for_units) : coming;
        if (winner.index < 0) continue;
        const double weight = data_.samples.weight(dealt[i]);
        const double now = som_.progress + span * double(block.first + i) / double(count);
        const double sigma = scheduled(som_.structure.sigma, options_.decay, now);
        const double rate = scheduled(som_.structure.learning_rate, options_.decay, now);
        neighborhood_.around(winner.index, sigma, std::min(rate * weight / mean_weight, 1.0),
                             for_units);
        coming = units.move_all(rows.row(i), for_units, rows.row(std::min(i + 1, block.count - 1)));
        distance += weight * winner.distance;
        total += weight;
        som_.hits[winner.index] += weight / row_weight;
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
        (values.eigen() - som_.codebook.values().eigen()).norm() / std::sqrt(double(values.size()));
    som_.codebook = Codebook<T>(std::move(values), som_.codebook.metric());
  }

  const SomOptions& options_;
  const Dataset& data_;
  const Scaling& scaling_;
  Missing missing_;
  SomState<T>& som_;
  NeighborhoodFunction<T> neighborhood_;
  double movement_ = 0;
};

template <class T>
void run_schedule(const SomOptions& options, const Dataset& data, Missing missing, Start start,
                  Driver& driver, SomState<T>& som, Report& report) {
  const MapSchedule schedule =
      plan_schedule(options, start, *som.lattice, som.structure, data.samples);
  som.structure.sigma = schedule.sigma;
  som.structure.learning_rate = schedule.learning_rate;
  // The first batch pass is at the start of the schedule, and the last at its end.
  const double step = 1 / (schedule.online ? schedule.passes : std::max(schedule.passes - 1, 1.0));
  if (!schedule.online && schedule.passes == 1) som.progress = 1;
  const double at_rest =
      driver.limits().tol * std::sqrt(mean_variance(data.inputs->moments, data.scaling()));

  const Dataset rows = schedule.online && options.shuffle ? ready_to_shuffle(data) : data;
  MapTrainer<T> trainer(options, rows, data.scaling(), missing, som);
  Index settled = 0;
  Loop loop;
  loop.pass = [&](Index) {
    const bool may_rest = start != Start::partial && (schedule.steady || som.progress == 1);
    Pass pass{schedule.online ? trainer.online_pass(step, start == Start::partial)
                              : trainer.batch_pass()};
    som.progress = advanced(som.progress, step);
    if (som.progress == 1 && settled++ >= schedule.settling) pass.stop_reason = "schedule";
    pass.moved = !may_rest || trainer.movement() > at_rest;
    return pass;
  };
  driver.run(loop, report);
}

}  // namespace

template <class T>
SomState<T> train_map(const SomOptions& options, const Dataset& data, Start start,
                      const SomState<T>* previous, Report& report) {
  const bool partial = start == Start::partial;
  if (options.algorithm == SomAlgorithm::online)
    require_local(data.samples, "algorithm='online'", "use algorithm='batch'");
  const Moments& moments = data.inputs->moments;
  const auto [least, most] = std::minmax_element(moments.weight.begin(), moments.weight.end());
  if (!previous || !partial) require_known_rows(*most);
  // Counting missing values doubles the sums. Only unweighted counts are exact enough to rule them
  // out.
  const bool complete = !data.samples.weighted() && *least == double(data.samples.size());
  const Missing missing = complete ? Missing::refuse : Missing::allow;

  SomState<T> som;
  if (previous) {
    require_same_map(options, previous->structure);
    som = *previous;
  } else {
    som.random = Random::from_seed(options.random_state);
  }
  som.mean = data.inputs->seen.all().mean;
  const MapData summary{data.samples.count() * *most / data.samples.total_weight(), partial};

  Driver driver(options, plan_limits(options), partial);
  const bool restarts =
      !previous && !partial && options.initial_codebook.empty() && driver.limits().n_init > 1;
  SomInit init = options.init;
  fit_best(driver, restarts, som, report, [&](SomState<T>& run, Report& history) {
    if (!previous) {
      run.random = som.random.fork();
      // There is only one start by PCA, so further runs take random rows, on the same lattice.
      start_map(run, options, std::exchange(init, SomInit::random), data, summary);
      som.lattice = run.lattice;
      som.structure = run.structure;
    }
    run_schedule(options, data, missing, start, driver, run, history);
    if (restarts)
      history.loss = voronoi_sums(data, data.scaling(), run.codebook, missing).mean_distance();
  });
  return som;
}

template SomState<float> train_map(const SomOptions&, const Dataset&, Start, const SomState<float>*,
                                   Report&);
template SomState<double> train_map(const SomOptions&, const Dataset&, Start,
                                    const SomState<double>*, Report&);

}  // namespace ncfast
