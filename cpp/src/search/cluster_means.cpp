#include "search/cluster_means.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/blocks.hpp"
#include "data/balance.hpp"
#include "linalg/eigen.hpp"
#include "search/lloyd.hpp"

namespace ncfast {
namespace {

// Centres need only cover the data: more passes do not lower a network's error.
constexpr Index covering_passes = 10;
// A handful of points, such as those of XOR, cannot be fitted with fewer centres. Nor can the
// levels of a category, each of which many rows share.
constexpr Index handful = 12, sharing_rows = 8;
// One point in so many gets no centre. With half as many centres as points, errors on wide and
// small tables doubled.
constexpr Index spare_points = 8;
// Each class counts for at least this share of an average one.
constexpr double least_class_share = 0.1;
// A centre gives a point away within this share of the distance to the next.
constexpr double telling_share = 0.3;
// Points that are this close to a centre, as a share of their mean distance from it, count as one.
constexpr double copy_share = 1e-3;
// Unequal, or a point of a grid would stay midway between its neighbours.
constexpr double neighbour_shares[] = {0.3, 0.2};

// The two nearest beyond the squared distance `within`.
std::array<Winner<double>, 2> nearest_beyond(const double* squares, Index count, double within) {
  std::array<Winner<double>, 2> two{{{-1, HUGE_VAL}, {-1, HUGE_VAL}}};
  for (Index i = 0; i < count; ++i) {
    if (squares[i] >= two[1].distance || squares[i] <= within) continue;
    two[1] = {int(i), squares[i]};
    if (two[1].distance < two[0].distance) std::swap(two[0], two[1]);
  }
  return two;
}

}  // namespace

Index most_cluster_means(Index points, Index rows) {
  return std::min(points, std::max({points - points / spare_points, handful, rows / sharing_rows}));
}

std::vector<double> rare_class_boosts(const std::vector<double>& class_weights) {
  const double least = least_class_share * map(class_weights).mean();
  std::vector<double> boosts;
  for (const double weight : class_weights)
    boosts.push_back(weight > 0 ? std::max(1.0, least / weight) : 1);
  return boosts;
}

Array<double> cluster_means(const Array<double>& points, const std::vector<double>& weights,
                            const std::vector<double>& input_widths, Index count, Index restarts,
                            Random& random) {
  Array<double> centers = points;
  if (count < points.rows()) {
    // Rounded, so that the units of the inputs and the weights break no tie.
    const double reach = map(points).cwiseAbs().maxCoeff();
    map(centers) = (map(points) / reach).cast<float>().cast<double>();
    std::vector<double> shares;
    const double heaviest = map(weights).maxCoeff();
    for (const double weight : weights) shares.push_back(positive_as<float>(weight / heaviest));
    const Dataset data{centers, {}, Samples(points.rows(), std::move(shares)), {}, {}};
    const Scaling metric(std::vector<double>(input_widths.size()), input_widths);
    KMeansPlan plan;
    plan.n_clusters = count;
    plan.limits.max_iter = covering_passes;
    plan.limits.n_init = restarts;
    centers = fit_kmeans<double>(data, metric, plan, random).centers;
    metric.undo(centers.view(), centers.view());
    map(centers) *= reach;
  }
  move_off_points(centers, points, input_widths);
  return centers;
}

void move_off_points(Array<double>& centers, const Array<double>& points,
                     const std::vector<double>& input_widths) {
  const Index count = points.rows();
  const Eigen::VectorXd metric = map(input_widths).cwiseInverse();
  Array<double> stretched(count, points.cols());
  map(stretched) = map(points) * metric.asDiagonal();
  const Prototypes<double> all(stretched.view());
  for_blocks(centers.rows(), 4.0 * double(points.size()), [&](Range block, Workspace& scratch) {
    double* squares = scratch.take<double>(padded<double>(count));
    for (Index j = block.first; j < block.end(); ++j) {
      auto center = map(centers).row(j);
      const Eigen::VectorXd place = center.transpose().cwiseProduct(metric);
      all.distances(place.data(), squares);
      const double copies = copy_share * copy_share * map(squares, count).mean();
      const auto beyond = nearest_beyond(squares, count, copies);
      const double nearest = all.least(squares).distance;
      if (nearest > copies && nearest > telling_share * telling_share * beyond[1].distance)
        continue;
      const auto others = nearest > copies ? nearest_beyond(squares, count, nearest) : beyond;
      const Eigen::RowVectorXd start = center;
      for (const int k : {0, 1})
        if (others[k].index >= 0)
          center += neighbour_shares[k] * (map(points).row(others[k].index) - start);
    }
  });
}

}  // namespace ncfast
