#include "models/rbf/centers.hpp"

#include <cmath>
#include <ncfast/mixture.hpp>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"
#include "search/lloyd.hpp"

namespace ncfast::rbf {
namespace {

Placement by_kmeans(Index count, Index restarts, const Points& points,
                    const std::vector<double>& input_widths, Random& random) {
  const Dataset data{points.x, {}, Samples(points.size(), points.weight), {}, {}};
  const Scaling metric(std::vector<double>(input_widths.size()), input_widths);
  KMeansPlan plan;
  plan.n_clusters = count;
  plan.limits.max_iter = tuning::kmeans_passes;
  plan.limits.n_init = restarts;
  Array<double> centers = fit_kmeans<double>(data, metric, plan, random).centers;
  metric.undo(centers.view(), centers.view());
  return {std::move(centers), {}};
}

Placement by_em(Index count, Index restarts, const Points& points, Random& random) {
  GaussianMixture<double> mixture;
  mixture.options.n_components = count;
  mixture.options.covariance_type = CovarianceType::spherical;
  mixture.options.standardize = false;
  // Keeps a component on a single point from becoming a needle.
  mixture.options.reg_covar =
      std::pow(points.radius() / double(count), 2) / double(points.x.cols());
  mixture.options.max_iter = tuning::em_passes;
  mixture.options.n_init = restarts;
  mixture.options.random_state = random.below(Index{1} << 31);
  mixture.fit(points.x, points.weight);
  const MixtureParameters found = mixture.parameters();
  Placement placement{found.means, {}};
  for (const double variance : found.covariances) placement.spreads.push_back(std::sqrt(variance));
  return placement;
}

// Zero for a centre that has no other apart from it.
std::vector<double> spacings(const Array<double>& centers) {
  std::vector<double> spacing(centers.rows());
  const auto all = centers.eigen();
  for_blocks(centers.rows(), 8.0 * double(centers.size()), [&](Range rows, Workspace&) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      double nearest = HUGE_VAL, second = HUGE_VAL;
      for (Index j = 0; j < centers.rows(); ++j) {
        const double square = (all.row(i) - all.row(j)).squaredNorm();
        if (square == 0) continue;
        second = std::min(second, std::max(nearest, square));
        nearest = std::min(nearest, square);
      }
      if (second == HUGE_VAL) second = nearest;
      spacing[i] = nearest == HUGE_VAL ? 0 : std::sqrt((nearest + second) / 2);
    }
  });
  return spacing;
}

}  // namespace

Placement place_centers(const Plan& plan, Index count, const Points& points, const Shape& shape,
                        Random random) {
  if (count >= points.size()) return {points.x, {}};
  if (plan.method == RbfCenters::kmeans)
    return by_kmeans(count, plan.restarts, points, shape.of_input, random);
  if (plan.method == RbfCenters::em) return by_em(count, plan.restarts, points, random);
  return {points.thinned(count, random).x, {}};
}

Placement scaled_centers(const Array<double>& given, const Scaling& input) {
  PaddedMatrix<double> scaled(given.rows(), given.cols());
  gather(given, Range{0, given.rows()}, input, scaled.view(), Missing::refuse, "centers");
  return {Array<double>(scaled.view()), {}};
}

std::vector<double> relative_widths(const Placement& placement) {
  std::vector<double> widths =
      placement.spreads.empty() ? spacings(placement.centers) : placement.spreads;
  double mean_log = 0;
  for (double& width : widths) {
    if (width == 0) width = 1;
    mean_log += std::log(width) / double(widths.size());
  }
  for (double& width : widths) width /= std::exp(mean_log);
  return widths;
}

}  // namespace ncfast::rbf
