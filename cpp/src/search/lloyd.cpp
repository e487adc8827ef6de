#include "search/lloyd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/blocks.hpp"
#include "data/bounded_sample.hpp"
#include "linalg/eigen.hpp"
#include "search/start.hpp"
#include "search/voronoi.hpp"

namespace ncfast {
namespace {

// Gives each of the `empty` centres one of the rows that lie farthest from their own, among a
// bounded sample. A row that sits on its centre stays there.
template <class T>
void refill(const std::vector<Index>& empty, const Dataset& data, const Scaling& scaling,
            const Codebook<T>& codebook, VoronoiSums& sums, Random& random) {
  if (empty.empty()) return;
  const Index features = codebook.features();
  const Dataset sample = bounded_sample(data, start_sample_size(codebook.size(), features), random);
  const Selection drawn = sample.samples.rows();
  std::vector<Winner<T>> winners(drawn.count);
  for_blocks(drawn.count, codebook.work_per_row(), [&](Range block, Workspace& scratch) {
    const Matches<T> found =
        codebook.find(sample.x, drawn.slice(block), scaling, scratch, Missing::allow);
    for (Index i = 0; i < block.count; ++i)
      winners[block.first + i] = {found.winner[i], found.distance[i]};
  });

  PaddedMatrix<double> row(1, features);
  for (const Index k : empty) {
    check_interrupt();
    Index farthest = 0;
    for (Index i = 1; i < length(winners); ++i)
      if (winners[i].distance > winners[farthest].distance * (1 + tie_slack)) farthest = i;
    const Winner<T> old = std::exchange(winners[farthest], {});
    if (old.index < 0) return;
    const double noise =
        64 * std::numeric_limits<T>::epsilon() * codebook.values().eigen().row(old.index).norm();
    if (old.distance <= noise * noise) return;
    gather(sample.x, drawn.slice({farthest, 1}), scaling, row.view(), Missing::allow);
    sums.transfer(row.row(0), T(sample.samples.weight(drawn[farthest])), old.index, k);
  }
}

// Moves each centre to the mean of its rows, and of an `earlier` weight at its present place.
Array<double> cell_means(const VoronoiSums& sums, Array<double> centers,
                         const std::vector<double>& earlier) {
  const double negligible = 1e-15 * sums.total_weight();  // What a transfer may leave behind.
  const Array<double> present = sums.complete() ? Array<double>() : sums.present();
  parallel_for(centers.rows(), 100.0 * double(centers.size()), [&](Index k) {
    const double whole = sums.weight(k), *sum = sums.values().row(k);
    for (Index j = 0; j < centers.cols(); ++j) {
      const double weight = sums.complete() ? whole : present(k, j);
      if (weight > negligible)
        centers(k, j) = (earlier[k] * centers(k, j) + sum[j]) / (earlier[k] + weight);
    }
  });
  return centers;
}

template <class T>
Array<double> lloyd_step(const Dataset& data, const Scaling& scaling, const Codebook<T>& codebook,
                         VoronoiSums& sums, const std::vector<double>& earlier, Random& random) {
  std::vector<Index> empty;
  for (Index k = 0; k < codebook.size(); ++k)
    if (earlier[k] + sums.weight(k) == 0) empty.push_back(k);
  refill(empty, data, scaling, codebook, sums, random);
  return cell_means(sums, codebook.values(), earlier);
}

// The mean variance of a feature: that within the cells plus that between them.
double feature_variance(const VoronoiSums& sums, const Array<double>& centers) {
  const double total = sums.total_weight();
  const auto cells = map(centers);
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(centers.cols());
  for (Index k = 0; k < centers.rows(); ++k) mean += sums.weight(k) / total * cells.row(k);
  double between = 0;
  for (Index k = 0; k < centers.rows(); ++k)
    between += sums.weight(k) * (cells.row(k) - mean).squaredNorm();
  return (sums.total_distance() + between) / total / double(centers.cols());
}

template <class T>
KMeansFit run_lloyd(const Dataset& data, const Scaling& scaling, Array<double> start,
                    const KMeansPlan& plan, Driver& driver, Random& random) {
  Codebook<T> codebook(std::move(start));
  KMeansFit fit{{}, std::vector<double>(codebook.size()), {}, plan.history};
  VoronoiTracker<T> tracker;
  VoronoiSums sums = tracker.sums(data, scaling, codebook, plan.missing);

  Loop loop;
  loop.pass = [&](Index) {
    require_known_rows(sums.total_weight());
    Array<double> centers = lloyd_step(data, scaling, codebook, sums, fit.weights, random);
    const double moves = (centers.eigen() - codebook.values().eigen()).squaredNorm();
    codebook = Codebook<T>(std::move(centers));
    sums = tracker.sums(data, scaling, codebook, plan.missing);
    Pass pass{sums.mean_distance()};
    const double tol = driver.limits().tol;
    pass.moved = moves > (tol > 0 ? tol * feature_variance(sums, codebook.values()) : 0);
    return pass;
  };
  driver.run(loop, fit.report);
  fit.centers = codebook.values();
  fit.labels = std::move(tracker).winners();
  for (Index k = 0; k < codebook.size(); ++k) fit.weights[k] = sums.weight(k);
  return fit;
}

}  // namespace

template <class T>
KMeansFit fit_kmeans(const Dataset& data, const Scaling& scaling, const KMeansPlan& plan,
                     Random& random) {
  require_room_for(double(plan.n_clusters), data.x.cols, "use fewer clusters");
  const IterativeOptions no_options;
  Driver driver(plan.options ? *plan.options : no_options, plan.limits);
  const auto run_from = [&](Array<double> start) {
    return run_lloyd<T>(data, scaling, std::move(start), plan, driver, random);
  };
  if (!plan.start.empty()) return run_from(plan.start);
  return driver.best_of([&] { return run_from(seed_centers<T>(data, scaling, plan, random)); });
}

template <class T>
void absorb_rows(const Dataset& data, const Scaling& scaling, Array<double>& centers,
                 std::vector<double>& weights, Random& random) {
  const Codebook<T> codebook(centers);
  VoronoiSums sums = voronoi_sums(data, scaling, codebook, Missing::refuse);
  centers = lloyd_step(data, scaling, codebook, sums, weights, random);
  for (Index k = 0; k < codebook.size(); ++k) weights[k] += std::max(sums.weight(k), 0.0);
}

template KMeansFit fit_kmeans<float>(const Dataset&, const Scaling&, const KMeansPlan&, Random&);
template KMeansFit fit_kmeans<double>(const Dataset&, const Scaling&, const KMeansPlan&, Random&);
template void absorb_rows<float>(const Dataset&, const Scaling&, Array<double>&,
                                 std::vector<double>&, Random&);
template void absorb_rows<double>(const Dataset&, const Scaling&, Array<double>&,
                                  std::vector<double>&, Random&);

}  // namespace ncfast
