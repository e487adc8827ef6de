// Whole fits of one mixture: its start, EM, restarts, reseeding and the choice of its size.
#pragma once

#include "base/random.hpp"
#include "models/mixture/em.hpp"
#include "models/mixture/plan.hpp"

namespace ncfast {

template <class T>
struct FittedMixture {
  Density<T> density;
  /// For each feature, the variance of which `reg_covar` is a share, and that share of it. They are
  /// fixed at the start, so that all passes improve one objective.
  std::vector<double> spread, floor;
  double weight = 0;             ///< Of the rows that it has learnt from.
  double log_jacobian = 0;       ///< Their mean; see `Density`.
  std::vector<double> bic_path;  ///< Each size that was tried, followed by its BIC.
  Report report;                 ///< Not in the record.

  const Gaussians& gaussians() const { return density.gaussians(); }
  void set_floor(double reg_covar);
  /// Becomes the same mixture under another scaling.
  void rescale(const Scaling& to);

  void write(Record& record) const;
  static FittedMixture read(const Record& record, const Scaling& scaling);
};

/// Fits mixtures to one set of rows. It keeps references to all that it is given.
template <class T>
class MixtureFitter {
 public:
  MixtureFitter(const GaussianMixtureOptions& options, const Dataset& data, const Scaling& scaling,
                Driver& driver, Random& random)
      : options_(options), data_(data), scaling_(scaling), driver_(driver), random_(random) {}

  /// From fresh starts; the best size by BIC. An empty `spread` is taken from each start.
  FittedMixture<T> fit(const std::vector<double>& spread = {});
  /// Goes on from `mixture`. Throws if the options ask for another size or covariance type.
  FittedMixture<T> resume(FittedMixture<T> mixture);

 private:
  struct Run : FittedMixture<T> {
    double bic = 0;
    std::vector<Index> collapsed;
  };

  Dataset draw_sample(Index size);
  Array<double> first_centres(const Dataset& sample, Index size);
  FittedMixture<T> start(Index size, const std::vector<double>& spread);
  Run run_em(FittedMixture<T> mixture);
  Run run_with_reseeding(FittedMixture<T> mixture);
  std::vector<Index> find_collapsed(const Gaussians& gaussians) const;
  bool holds_outliers(Gaussians gaussians, Index k) const;

  const GaussianMixtureOptions& options_;
  const Dataset& data_;
  const Scaling& scaling_;
  Driver& driver_;
  Random& random_;
};

/// Throws unless a fit with these options can go on from `gaussians`.
void require_same_shape(const MixtureOptions& options, const Gaussians& gaussians);

extern template struct FittedMixture<float>;
extern template struct FittedMixture<double>;
extern template class MixtureFitter<float>;
extern template class MixtureFitter<double>;

}  // namespace ncfast
