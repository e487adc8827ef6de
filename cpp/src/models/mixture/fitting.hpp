// Whole fits of one mixture: its start, EM, restarts, reseeding and the choice of its size.
#pragma once

#include "base/random.hpp"
#include "data/moments.hpp"
#include "models/mixture/em.hpp"
#include "models/mixture/plan.hpp"

namespace ncfast {

template <class T>
struct FittedMixture {
  Density<T> density;
  /// For each feature, the variance of which `reg_covar` is a share, and that share of it. They are
  /// fixed at the start, so that all passes improve one objective.
  std::vector<double> spread, floor;
  /// Empty, or for each feature the variance below which a component would collapse onto its ties.
  std::vector<double> least;
  double weight = 0;             ///< Of the rows that it has learnt from.
  double log_jacobian = 0;       ///< Their mean; see `Density`.
  std::vector<double> bic_path;  ///< Each size that was tried, followed by its BIC.
  Report report;                 ///< Not in the record.

  const Gaussians& gaussians() const { return density.gaussians(); }
  void set_floor(double reg_covar);
  /// Takes those that `options` name. Throws unless a fit with them can go on from this mixture.
  void adopt_constraints(const GaussianMixtureOptions& options);
  /// The M-step from the `sums` under `previous`, before any lettered constraints.
  Gaussians free_step(const Gaussians& previous, const MixtureSums& sums) const;
  /// The whole M-step, from the sums over so many `rows` under this mixture.
  Gaussians step(const MixtureSums& sums, double rows) const;
  /// Becomes the same mixture under another scaling.
  void rescale(const Scaling& to);

  void write(Record& record) const;
  static FittedMixture read(const Record& record, const Scaling& scaling);
};

/// Fits mixtures to one set of rows. It keeps references to all that it is given.
template <class T>
class MixtureFitter {
 public:
  /// The options have their `covariance_type` set. The data may stand for another number of `rows`.
  MixtureFitter(const GaussianMixtureOptions& options, const Dataset& data, const Scaling& scaling,
                Driver& driver, Random& random, std::optional<double> rows = {})
      : options_(options),
        data_(data),
        scaling_(scaling),
        driver_(driver),
        random_(random),
        type_(layout_of(*options.covariance_type)),
        searches_(options.covariance_type == CovarianceType::automatic),
        per_weight_(rows.value_or(data.samples.count()) / data.samples.total_weight()) {}

  /// From fresh starts; the best size by BIC. An empty `spread` is taken from each start.
  FittedMixture<T> fit(const std::vector<double>& spread = {});
  /// Goes on from `mixture`. Throws if the options ask for another size or covariance type.
  FittedMixture<T> resume(FittedMixture<T> mixture);

 private:
  struct Run : FittedMixture<T> {
    double bic = 0;
    std::vector<Index> collapsed;  ///< The components that have too few rows.
    bool flat = false;             ///< Whether one lies in fewer dimensions than the data.

    /// A collapsed component's likelihood is an artefact of the floor, so such a fit comes last.
    std::pair<bool, double> rank() const { return {flat || !collapsed.empty(), bic}; }
  };

  // In starts.cpp.
  Dataset draw_sample(Index size);
  Array<double> first_centres(const Dataset& sample, Index size);
  std::vector<double> least_variances(const Dataset& sample, const Moments& moments) const;
  FittedMixture<T> plain_start(const Dataset& sample, Index size,
                               const std::vector<double>& spread);
  std::vector<Gaussians> starts(const FittedMixture<T>& plain, const Dataset& sample,
                                const Gaussians* smaller);
  Gaussians constrain(const FittedMixture<T>& mixture, Gaussians free, const Gaussians& previous,
                      double rows, std::vector<CovarianceType>& banned) const;
  Run climb(FittedMixture<T> mixture, Gaussians start, const Dataset& sample, double rival,
            std::vector<CovarianceType> banned) const;
  FittedMixture<T> start(Index size, const std::vector<double>& spread, double rival,
                         const Gaussians* smaller);

  double bic_of(const MixtureSums& sums, const Gaussians& gaussians) const;
  Run run_em(FittedMixture<T> mixture, double rival = HUGE_VAL);
  Run run_with_reseeding(FittedMixture<T> mixture, double rival);
  std::vector<Index> find_collapsed(const Gaussians& gaussians) const;
  std::vector<double> flat_floor(const FittedMixture<T>& mixture) const;
  bool is_flat(const FittedMixture<T>& mixture, const Dataset& rows) const;
  bool holds_outliers(Gaussians gaussians, Index k, const Dataset& rows) const;

  const GaussianMixtureOptions& options_;
  const Dataset& data_;
  const Scaling& scaling_;
  Driver& driver_;
  Random& random_;
  CovarianceType type_;  ///< The layout.
  bool searches_;        ///< Whether the constraints are to be chosen.
  /// Rows for each unit of weight. Weights that sum to less than the rows, such as shares of 1, do
  /// not make the data scarcer.
  double per_weight_;
};

extern template struct FittedMixture<float>;
extern template struct FittedMixture<double>;

}  // namespace ncfast
