// Clusters of a map's units, by average linkage. Unlike k-means, it does not split a dense cluster
// merely because the map gave it many units.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "models/som/state.hpp"
#include "search/lloyd.hpp"

namespace ncfast {
namespace {

// Linkage needs all pairwise distances, so k-means first reduces a larger map to this many groups.
constexpr Index most_linked = 2600;

struct Merge {
  double height;
  Index kept, absorbed;
};

PaddedMatrix<double> pairwise_distances(const Array<double>& points) {
  const Prototypes<double> all(points.view());
  PaddedMatrix<double> distances(all.size(), all.size());
  for_blocks(all.size(), 4.0 * double(points.size()), [&](Range block, Workspace&) {
    for (Index a = block.first; a < block.end(); ++a) {
      all.distances(&points(a, 0), distances.row(a));
      for (Index b = 0; b < all.size(); ++b) distances(a, b) = std::sqrt(distances(a, b));
    }
  });
  return distances;
}

// Follows a chain of nearest neighbours until two choose each other. Lowest merge first.
std::vector<Merge> average_linkage(const Array<double>& points, std::vector<double> sizes) {
  PaddedMatrix<double> apart = pairwise_distances(points);
  std::vector<Index> open(points.rows()), chain;
  std::iota(open.begin(), open.end(), 0);
  std::vector<Merge> merges;
  while (open.size() > 1) {
    check_interrupt();
    if (chain.empty()) chain.push_back(open.front());
    const Index a = chain.back(), previous = chain.size() > 1 ? chain.end()[-2] : -1;
    Index b = previous;
    for (const Index other : open)
      if (other != a && (b < 0 || apart(a, other) < apart(a, b))) b = other;
    if (b != previous) {
      chain.push_back(b);
      continue;
    }
    chain.resize(chain.size() - 2);
    merges.push_back({apart(a, b), a, b});
    open.erase(std::find(open.begin(), open.end(), b));
    const double share = sizes[b] / (sizes[a] + sizes[b]);
    for (const Index other : open)
      apart(other, a) = apart(a, other) += share * (apart(b, other) - apart(a, other));
    sizes[a] += sizes[b];
  }
  std::stable_sort(merges.begin(), merges.end(),
                   [](const Merge& a, const Merge& b) { return a.height < b.height; });
  return merges;
}

KMeansFit reduce(const Array<double>& codebook, Index groups) {
  const Index units = codebook.rows();
  if (groups >= units) {
    KMeansFit each{codebook, std::vector<double>(units, 1.0), std::vector<int>(units), {}};
    std::iota(each.labels.begin(), each.labels.end(), 0);
    return each;
  }
  KMeansPlan plan;
  plan.n_clusters = groups;
  plan.limits.max_iter = 10;
  Random random;
  KMeansFit fit = fit_kmeans<double>({codebook, {}, Samples(units), {}, {}},
                                     Scaling(codebook.cols()), plan, random);
  for (double& size : fit.weights) size = std::max(size, 1.0);
  return fit;
}

}  // namespace

Array<int> group_units(const Array<double>& codebook, Index n_clusters) {
  const KMeansFit groups = reduce(codebook, std::max(most_linked, n_clusters));
  std::vector<Index> cluster(groups.centers.rows());
  std::iota(cluster.begin(), cluster.end(), 0);
  if (n_clusters < length(cluster)) {
    std::vector<Merge> merges = average_linkage(groups.centers, groups.weights);
    merges.resize(length(cluster) - n_clusters);
    for (const Merge& merge : merges)
      std::replace(cluster.begin(), cluster.end(), Index(cluster[merge.absorbed]),
                   Index(cluster[merge.kept]));
  }
  // Clusters are numbered in the order of their first units.
  std::vector<int> number(cluster.size(), -1);
  Array<int> labels(codebook.rows());
  for (int unit = 0, next = 0; unit < labels.rows(); ++unit) {
    int& label = number[cluster[groups.labels[unit]]];
    labels[unit] = label < 0 ? label = next++ : label;
  }
  return labels;
}

}  // namespace ncfast
