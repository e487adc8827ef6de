// Weighted k-means, for every model that starts from it. Centres are in scaled units.
#pragma once

#include <ncfast/options.hpp>
#include <ncfast/report.hpp>
#include <vector>

#include "search/nearest.hpp"
#include "train/driver.hpp"

namespace ncfast {

struct KMeansPlan {
  Index n_clusters = 8;
  /// `tol` ends a run once the centres' squared moves sum to at most `tol` times the mean variance
  /// of a feature.
  Limits limits{300, 1e-4, 1, 1};
  Missing missing = Missing::refuse;
  bool random_start = false;  ///< Start from random rows, not by k-means++.
  Array<double> start;        ///< (n_clusters, features): if not empty, the one start.
  /// The user's limits, which override `limits`, and callback. May be null.
  const IterativeOptions* options = nullptr;
  Report history;  ///< Of the passes that led to `start`.
};

struct KMeansFit {
  Array<double> centers;        ///< (n_clusters, features)
  std::vector<double> weights;  ///< The summed weight of each centre's rows; 0 for a spare centre.
  std::vector<int> labels;      ///< For each sample, in order; -1 for a row that is all missing.
  Report report;                ///< `loss` is the mean squared distance to these centres.
};

/// Lloyd's algorithm on `data.samples` of `data.x`, computed in `T` on the caller's threads. With
/// fewer distinct rows than clusters, the spare centres repeat others.
template <class T>
KMeansFit fit_kmeans(const Dataset& data, const Scaling& scaling, const KMeansPlan& plan,
                     Random& random);

/// Only the start, (n_clusters, features): rows of a bounded sample, with NaN set to the mean.
template <class T>
Array<double> seed_centers(const Dataset& data, const Scaling& scaling, const KMeansPlan& plan,
                           Random& random);

/// One step for a stream: each centre becomes the mean of these rows and of all it has won before,
/// whose summed `weights` are updated too.
template <class T>
void absorb_rows(const Dataset& data, const Scaling& scaling, Array<double>& centers,
                 std::vector<double>& weights, Random& random);

}  // namespace ncfast
