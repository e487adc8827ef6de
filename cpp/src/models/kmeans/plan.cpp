#include "models/kmeans/plan.hpp"

#include "search/start.hpp"

namespace ncfast {
namespace {

// One greedy k-means++ start is nearly always good. Random rows often miss a cluster.
constexpr Index random_restarts = 10;

}  // namespace

KMeansPlan plan_kmeans(const KMeansOptions& options, const Scaling& scaling) {
  require_room_for(double(options.n_clusters), scaling.size(), "lower n_clusters");
  const Array<double>& given = options.initial_centers;
  require(given.empty() || (given.rows() == options.n_clusters && given.cols() == scaling.size()),
          "init has shape (", given.rows(), ", ", given.cols(), "), but needs shape (",
          options.n_clusters, ", ", scaling.size(), ")");
  KMeansPlan plan;
  plan.n_clusters = options.n_clusters;
  plan.random_start = options.init == KMeansInit::random;
  if (plan.random_start) plan.limits.n_init = random_restarts;
  plan.options = &options;
  plan.start = to_scaled(given, scaling);
  return plan;
}

}  // namespace ncfast
