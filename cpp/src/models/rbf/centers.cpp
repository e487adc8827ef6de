#include "models/rbf/centers.hpp"

#include <cmath>
#include <ncfast/mixture.hpp>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"
#include "search/cluster_means.hpp"

namespace ncfast::rbf {
namespace {

std::vector<double> boosted_weights(const Sample& sample) {
  std::vector<double> weights = sample.points.weight;
  if (!sample.problem.classifies()) return weights;
  const std::vector<int> codes = sample.points.codes();
  std::vector<double> class_weights(sample.class_weights.size());
  for (Index i = 0; i < length(codes); ++i) class_weights[codes[i]] += weights[i];
  const std::vector<double> boosts = rare_class_boosts(class_weights);
  for (Index i = 0; i < length(codes); ++i) weights[i] *= boosts[codes[i]];
  return weights;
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

Placement place_centers(const Plan& plan, Index count, const Sample& sample, const Shape& shape,
                        Random random) {
  const Points& points = sample.points;
  if (plan.method == RbfCenters::em && count < points.size()) {
    Placement placement = by_em(count, plan.restarts, points, random);
    move_off_points(placement.centers, points.x, shape.of_input);
    return placement;
  }
  if (plan.method == RbfCenters::kmeans || plan.method == RbfCenters::em)
    return {cluster_means(points.x, boosted_weights(sample), shape.of_input, count, plan.restarts,
                          random),
            {}};
  if (count >= points.size()) return {points.x, {}};
  return {points.subset(draw_places(points.size(), count, random)).x, {}};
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
