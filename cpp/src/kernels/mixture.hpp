// The two steps of EM for Gaussian mixtures. Samples lie across the vector lanes: `x` is
// (features, samples), and `joint` and `shares` are (components, samples). These are padded.
//
// Everything is measured from each component's own mean. Expanding the squares would turn both
// steps into plain products, but loses the digits of tight clusters that lie far apart.
#pragma once

#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// A row for each component; no padding is needed. `roots * x - shifts` is white under a component.
template <class T>
struct Components {
  const T* log_peaks = nullptr;  ///< log(weight * density at the mean)
  View<const T> means, shifts;
  /// Inverse standard deviations, or whole lower triangular matrices, zeros included.
  View<const T> roots;
  /// Diagonal covariances only: the d^2 that stands for a missing value, and log(2 pi variance).
  View<const T> variances, log_widths;
};

/// A component's moments are the sums of r, of r d (features), and of r d^2 (features) or r d d'
/// (features x features, upper triangle only), where r is its share of a sample and d = x - mean.
template <class T>
struct MixtureKernels {
  /// Writes log(weight * density) of all components. With `has_missing`, NaN is integrated out.
  void (*diagonal_joint)(const Components<T>& components, View<const T> x, bool has_missing,
                         View<T> joint);
  /// The same for component `k` alone, with a dense covariance and no missing values.
  void (*dense_joint)(const Components<T>& components, Index k, View<const T> x, T* joint);
  /// Writes each sample's log-density, and turns `joint` into shares of its weight.
  void (*share_out)(View<T> joint, const T* weights, T* log_density);
  /// Adds to a row of `moments` for each component. With `has_missing`, NaN adds its expectation.
  void (*add_diagonal_moments)(const Components<T>& components, View<const T> x, bool has_missing,
                               View<const T> shares, View<double> moments);
  void (*add_dense_moments)(const T* mean, View<const T> x, const T* shares, double* moments);

  template <Isa>
  static MixtureKernels build();
};

}  // namespace ncfast
