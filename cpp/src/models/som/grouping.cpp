// Clusters of a map's units, by linkage. Unlike k-means, average linkage does not split a dense
// cluster merely because the map gave it many units.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/blocks.hpp"
#include "linalg/eigen.hpp"
#include "models/som/state.hpp"
#include "search/lloyd.hpp"

namespace ncfast {
namespace {

// Linkage needs all pairwise distances, so k-means first reduces a larger map to this many groups.
constexpr Index most_linked = 2600;

// Groups with far fewer rows than this are taken for outliers, unless they lie very far out.
constexpr double population_rows = 30;
// A unit that won no row lies between others, and counts for next to nothing.
constexpr double least_hits = 0.01;
// Kaufman and Rousseeuw's silhouette shows no structure at 0.25. A map cut in two gets a little
// more.
constexpr double lone_silhouette = 0.35;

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
// `sizes` weight the means; under `populations` and `ward` they are rows.
std::vector<Merge> link_groups(PaddedMatrix<double> apart, std::vector<double> sizes,
                               Linkage linkage) {
  const auto pair_size = [&](Index a, Index b) { return 1 / (1 / sizes[a] + 1 / sizes[b]); };
  // For Ward's cost, `apart` holds the squared distances between the groups' means.
  if (linkage == Linkage::ward) map(apart) = map(apart).cwiseAbs2();
  const auto cost = [&](Index a, Index b) {
    if (linkage == Linkage::average) return apart(a, b);
    if (linkage == Linkage::ward) return apart(a, b) * pair_size(a, b);
    return apart(a, b) / std::sqrt(1 + population_rows / pair_size(a, b));
  };
  std::vector<Index> open(apart.rows()), chain;
  std::iota(open.begin(), open.end(), 0);
  std::vector<Merge> merges;
  while (open.size() > 1) {
    check_interrupt();
    if (chain.empty()) chain.push_back(open.front());
    const Index a = chain.back(), previous = chain.size() > 1 ? chain.end()[-2] : -1;
    Index b = previous;
    for (const Index other : open)
      if (other != a && (b < 0 || cost(a, other) < cost(a, b))) b = other;
    if (b != previous) {
      chain.push_back(b);
      continue;
    }
    chain.resize(chain.size() - 2);
    merges.push_back({cost(a, b), a, b});
    open.erase(std::find(open.begin(), open.end(), b));
    const double share = sizes[b] / (sizes[a] + sizes[b]);
    const double within = linkage == Linkage::ward ? share * (1 - share) * apart(a, b) : 0;
    for (const Index other : open)
      apart(other, a) = apart(a, other) += share * (apart(b, other) - apart(a, other)) - within;
    sizes[a] += sizes[b];
  }
  std::stable_sort(merges.begin(), merges.end(),
                   [](const Merge& a, const Merge& b) { return a.height < b.height; });
  return merges;
}

// Each point's cluster, named by one of its points, once all but `count` - 1 merges are made.
std::vector<Index> cut(const std::vector<Merge>& merges, Index count) {
  std::vector<Index> cluster(length(merges) + 1);
  std::iota(cluster.begin(), cluster.end(), 0);
  for (Index m = 0; m < length(cluster) - count; ++m)
    std::replace(cluster.begin(), cluster.end(), Index(cluster[merges[m].absorbed]),
                 Index(cluster[merges[m].kept]));
  return cluster;
}

// The mean over the rows, each taken to lie at its unit.
double silhouette(const PaddedMatrix<double>& apart, const std::vector<double>& rows,
                  const std::vector<Index>& cluster) {
  const Index count = length(rows);
  std::vector<double> totals(count), sums(count);
  for (Index a = 0; a < count; ++a) totals[cluster[a]] += rows[a];
  double sum = 0;
  for (Index a = 0; a < count; ++a) {
    check_interrupt();
    map(sums).setZero();
    for (Index b = 0; b < count; ++b) sums[cluster[b]] += rows[b] * apart(a, b);
    const double others = totals[cluster[a]] - rows[a];
    if (others < least_hits) continue;
    double own = sums[cluster[a]] / others, next = HUGE_VAL;
    for (Index c = 0; c < count; ++c)
      if (c != cluster[a] && totals[c] > 0) next = std::min(next, sums[c] / totals[c]);
    if (own != next) sum += rows[a] * (next - own) / std::max(own, next);
  }
  return sum / map(rows).sum();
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

Array<int> group_units(const Array<double>& codebook, std::vector<double> hits,
                       const std::vector<Index>& candidates, Linkage linkage) {
  if (hits.empty() && linkage == Linkage::populations) linkage = Linkage::average;
  hits.resize(codebook.rows(), 1);
  const KMeansFit groups = reduce(codebook, std::max(most_linked, candidates.back()));
  std::vector<Index> cluster(groups.centers.rows());
  std::iota(cluster.begin(), cluster.end(), 0);
  if (candidates[0] < length(cluster)) {
    std::vector<double> rows(cluster.size(), least_hits);
    for (Index unit = 0; unit < length(hits); ++unit) rows[groups.labels[unit]] += hits[unit];
    const PaddedMatrix<double> apart = pairwise_distances(groups.centers);
    const std::vector<Merge> merges =
        link_groups(apart, linkage == Linkage::average ? groups.weights : rows, linkage);
    double widest = -HUGE_VAL;
    for (const Index count : candidates) {
      std::vector<Index> next = cut(merges, count);
      const double width =
          count == 1 || candidates.size() == 1 ? lone_silhouette : silhouette(apart, rows, next);
      if (width <= widest) continue;
      widest = width;
      cluster = std::move(next);
    }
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
