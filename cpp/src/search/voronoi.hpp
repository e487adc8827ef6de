// The one pass over the data that k-means and the batch map are made of.
#pragma once

#include "search/nearest.hpp"

namespace ncfast {

/// Weighted sums over the rows that each prototype wins, in scaled units.
class VoronoiSums {
 public:
  VoronoiSums(Index prototypes, Index features, Missing missing);

  /// All the sums. They add across parts of the data.
  Buffer<double> flat;

  Index size() const;
  /// Where each sum lies in an array of that size.
  CellSums layout(double* sums) const;

  double weight(Index k) const { return cells().weight[k]; }
  /// (prototypes, features): the weighted sum of each prototype's rows.
  View<const double> values() const { return cells().values; }
  /// (prototypes, features): the weight of those that have each feature.
  Array<double> present() const;
  /// Whether that is the prototype's `weight` for every feature.
  bool complete() const { return tables_ == 1; }
  double total_weight() const;
  double total_distance() const { return *cells().distance; }
  /// Throws if every row was all missing.
  double mean_distance() const;

  /// Takes a row of this weight out of the sums of one prototype, and adds it to those of another.
  void transfer(const double* row, double weight, Index from, Index to);

 private:
  CellSums cells() const { return layout(const_cast<double*>(flat.data())); }

  Index prototypes_, features_, stride_, tables_;
};

/// Throws unless some weight lies on rows that are not all missing.
void require_known_rows(double weight);

/// One parallel pass over `data.samples`. `bounds`, if given, has an entry for each sample.
template <class T>
VoronoiSums voronoi_sums(const Dataset& data, const Scaling& scaling, const Codebook<T>& codebook,
                         Missing missing, HamerlyBounds<T> bounds = {});

/// For passes over the same rows, at the same scaling, while Euclidean prototypes move. What it
/// remembers of each row spares most searches.
template <class T>
class VoronoiTracker {
 public:
  VoronoiSums sums(const Dataset& data, const Scaling& scaling, const Codebook<T>& codebook,
                   Missing missing);
  /// Of each sample in the last pass. Empty if they are remote, where each part has a tracker.
  std::vector<int> winners() && { return std::move(winners_); }

 private:
  std::vector<int> winners_;
  std::vector<T> clearance_;
  Array<double> prototypes_;
};

}  // namespace ncfast
