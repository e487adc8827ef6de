// A mixture made ready for computing, and what it says of a block of rows.
#pragma once

#include "kernels/mixture.hpp"
#include "models/mixture/gaussians.hpp"
#include "models/mixture/missing_values.hpp"

namespace ncfast {

/// Scaled rows in scratch memory.
template <class T>
struct MixtureBlock {
  MixtureBlock(const Table& table, Selection rows, const Scaling& scaling, bool dense,
               Workspace& scratch);

  View<T> rows;  ///< (rows, features), with NaN where a value is missing.
  MissingValues<T> missing;
  View<T> x;  ///< (features, rows). Each dense component fills the missing values in its own way.
  /// For each row, and 0 in the padding. They start as 1.
  T* weights;
};

template <class T>
struct Posterior {
  View<T> shares;  ///< (components, rows): the responsibilities, times the rows' weights.
  T* log_density;  ///< For each row, in scaled units.
};

/// Members that take a block are serial, and use no memory but `scratch`.
template <class T>
class Density {
 public:
  Density() = default;
  /// Widens a covariance that rounding has left singular. Throws if a parameter is beyond repair.
  Density(Gaussians gaussians, Scaling scaling);

  const Gaussians& gaussians() const { return gaussians_; }
  const Scaling& scaling() const { return scaling_; }
  /// Of the E-step alone.
  double work_per_row() const;

  MixtureBlock<T> gather(const Table& table, Selection rows, Workspace& scratch) const {
    return {table, rows, scaling_, gaussians_.dense(), scratch};
  }
  Posterior<T> posterior(MixtureBlock<T>& block, Workspace& scratch) const;
  /// Adds to a row of `moments` for each component, laid out as `MixtureKernels` says. The
  /// variance of a missing value is taken without the `floor` in it, or each M-step would add that
  /// again.
  void add_moments(MixtureBlock<T>& block, View<const T> shares, const std::vector<double>& floor,
                   View<double> moments, Workspace& scratch) const;

  /// For a row with missing values, under the dense component `k`.
  const Completion& complete(MixtureBlock<T>& block, Index row, Index k) const {
    return block.missing.complete(row, &gaussians_.means(k, 0), &precisions_(k, 0));
  }
  /// What to take from a row's log-density in scaled units to have it in the user's.
  double log_jacobian(const MixtureBlock<T>& block, Index row) const;

 private:
  /// These return the log-determinant of the covariance.
  double prepare_diagonal(Index k);
  double prepare_dense(Index k);
  Components<T> components() const;
  void tied_joint(View<const T> x, View<T> joint, Workspace& scratch) const;
  const Completion& fill_missing(MixtureBlock<T>& block, Index row, Index k) const;

  Gaussians gaussians_;
  Scaling scaling_;
  std::vector<double> log_scales_;
  double log_volume_ = 0;
  std::vector<T> log_peaks_;
  Array<T> means_, shifts_, roots_, log_widths_;
  Array<double> precisions_;
};

extern template struct MixtureBlock<float>;
extern template struct MixtureBlock<double>;
extern template class Density<float>;
extern template class Density<double>;

}  // namespace ncfast
