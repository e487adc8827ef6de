// A mixture's parameters in scaled units, and their translation from and to the user's.
#pragma once

#include <ncfast/mixture.hpp>

#include "base/buffer.hpp"
#include "io/fields.hpp"

namespace ncfast {

inline constexpr Names covariance_type_names{"full"sv, "tied"sv, "diag"sv, "spherical"sv, "auto"sv,
                                             "EII"sv,  "VII"sv,  "EEI"sv,  "VEI"sv,       "EVI"sv,
                                             "VVI"sv,  "EEE"sv,  "VEE"sv,  "EVE"sv,       "VVE"sv,
                                             "EEV"sv,  "VEV"sv,  "EVV"sv,  "VVV"sv};

constexpr bool is_lettered(CovarianceType type) { return type > CovarianceType::automatic; }

constexpr CovarianceType layout_of(CovarianceType type) {
  return type < CovarianceType::automatic ? type : CovarianceType::full;
}

constexpr bool is_dense(CovarianceType type) {
  return type != CovarianceType::diag && type != CovarianceType::spherical;
}

/// Each is 'E' for equal among the components, 'V' for variable, or 'I' for the identity's.
struct Letters {
  char volume, shape, orientation;
};

/// Of any type but `automatic`.
Letters letters_of(CovarianceType type);

/// The number of free parameters in the covariances of `size` components.
Index covariance_parameters(CovarianceType type, Index size, Index features);

struct Gaussians {
  CovarianceType type = CovarianceType::full;         ///< The layout.
  CovarianceType constraints = CovarianceType::full;  ///< `type`, unless they are lettered.
  std::vector<double> weights;
  Array<double> means;
  /// A row for each component: a whole matrix if `dense()`, else a diagonal. Tied and spherical
  /// covariances are written out, so only the M-step tells them from full and diagonal ones.
  Array<double> covariances;

  Gaussians() = default;
  /// Equal weights, and the same `variance` in all directions.
  Gaussians(CovarianceType covariance_type, Array<double> centres, double variance);

  Index size() const { return means.rows(); }
  Index features() const { return means.cols(); }
  bool dense() const { return is_dense(type); }
  double& variance(Index k, Index j) { return variances(k)(j, 0); }
  double variance(Index k, Index j) const { return variances(k)(j, 0); }
  /// The diagonal of covariance `k`, as one column.
  View<double> variances(Index k) { return diagonal(&covariances(k, 0)); }
  View<const double> variances(Index k) const { return diagonal(&covariances(k, 0)); }
  /// The same for any values that are laid out like a row of `covariances`.
  template <class Number>
  View<Number> diagonal(Number* values) const {
    return {values, features(), 1, dense() ? features() + 1 : 1};
  }
  /// A dense covariance.
  View<double> matrix(Index k) { return {&covariances(k, 0), features(), features(), features()}; }
  View<const double> matrix(Index k) const {
    return {&covariances(k, 0), features(), features(), features()};
  }

  /// The components' mean variance in feature `j`.
  double pooled_variance(Index j) const;
  /// The number of free parameters.
  Index n_parameters() const;

  void write(Record& record) const;
  static Gaussians read(const Record& record, Index features);
};

/// Moves component `k` beside `donor`, and shares the donor's weight between them. They part along
/// the donor's widest feature.
void split(Gaussians& gaussians, Index donor, Index k);

/// With one more component, split from the one that holds the most variance, and no constraints.
Gaussians with_one_split(const Gaussians& gaussians);

/// `shares` divided by their sum. Throws unless there are `count` of them, >= 0 and summing to 1.
std::vector<double> checked_shares(std::vector<double> shares, Index count, const char* name);

/// Throws unless `means` is (count, scaling.size()).
Array<double> scaled_means(Array<double> means, Index count, const Scaling& scaling,
                           const char* name);

/// For features that are multiplied by these `factors`.
void scale_covariances(Gaussians& gaussians, const std::vector<double>& factors);

/// Sets the covariances from covariances or precisions in the user's units and layout. Throws
/// unless they have the right shape and are symmetric and positive definite.
void set_covariances(Gaussians& gaussians, const Array<double>& given, bool are_precisions,
                     const Scaling& scaling, const char* name);

MixtureParameters raw_parameters(const Gaussians& gaussians, const Scaling& scaling);

enum class Inverse { whole, cholesky };

/// The precisions or their upper factors, in the user's units and layout.
Array<double> raw_precisions(const Gaussians& gaussians, const Scaling& scaling, Inverse form);

}  // namespace ncfast
