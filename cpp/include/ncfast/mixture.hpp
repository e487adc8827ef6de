// Gaussian mixtures trained by EM, and the classifier that has one for each class.
// In all their inputs NaN marks a missing value, which is integrated out.
#pragma once

#include <memory>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

/// Also the layout of covariances and precisions, for K components and D features.
enum class CovarianceType {
  full,       ///< A matrix for each component: (K, D * D).
  tied,       ///< One matrix for all: (D, D).
  diag,       ///< A variance for each component and feature: (K, D).
  spherical,  ///< A variance for each component: (K, 1).
  automatic,  ///< The one of those below that has the lowest BIC.
  /// mclust's constraints, laid out as `full`. The letters are for volume, shape and orientation in
  /// scaled units: equal among the components, variable, or that of the identity matrix.
  eii,
  vii,
  eei,
  vei,
  evi,
  vvi,
  eee,
  vee,
  eve,
  vve,
  eev,
  vev,
  evv,
  vvv
};

/// Where the components start.
enum class MixtureInit {
  kmeans,            ///< On the likeliest k-means clusters: of scaled, raw or whitened rows.
  kmeans_plus_plus,  ///< On the rows nearest to each k-means++ seed.
  random,            ///< All close to the Gaussian of the whole data.
  random_from_data   ///< On the rows nearest to each of some random rows.
};

struct MixtureOptions : IterativeOptions {
  Index n_components = 1;
  /// If not empty, each of these sizes is fitted in place of `n_components`, and the one with the
  /// lowest BIC is kept; under `automatic` it must be lower by 6 than that of a smaller one. In
  /// Python, a sequence passed as `n_components`.
  std::vector<Index> candidate_sizes;
  /// Empty: `automatic` among `candidate_sizes`, and `full` for one size or given precisions.
  std::optional<CovarianceType> covariance_type;
  MixtureInit init_params = MixtureInit::kmeans;

  void describe(Fields& fields);
};

struct GaussianMixtureOptions : MixtureOptions {
  /// Added to each variance: as a share of the feature's variance within the starting clusters or,
  /// without `standardize`, in the user's units.
  double reg_covar = 1e-6;
  /// Parts of the start, in the user's units: (K) summing to 1, (K, D), and see `CovarianceType`.
  std::optional<std::vector<double>> weights_init;
  std::optional<Array<double>> means_init, precisions_init;

  void describe(Fields& fields);
};

struct GaussianMixtureClassifierOptions : MixtureOptions {
  /// Added to each variance: as a share of the feature's variance within the classes or, without
  /// `standardize`, in the user's units. Empty: a share that falls as a class has more rows.
  Auto<double> reg_covar;
  /// One for each class, summing to 1. Empty: the classes' shares of the weight.
  std::optional<std::vector<double>> priors;

  void describe(Fields& fields);
};

/// A mixture in the user's units.
struct MixtureParameters {
  CovarianceType covariance_type = CovarianceType::full;  ///< The layout: one of the first four.
  std::vector<double> weights;                            ///< (K), summing to 1.
  Array<double> means;                                    ///< (K, D)
  Array<double> covariances;                              ///< See `CovarianceType`.
  /// The lettered constraints that a fit was given or chose, if any.
  std::optional<CovarianceType> constraints = {};
};

/// How well a mixture explains some rows. Rows with no observed value do not count.
struct Likelihood {
  double total = 0;   ///< The weighted sum of log-densities, in the user's units.
  double weight = 0;  ///< The summed weight of the rows.
  Index n_parameters = 0;

  double mean() const { return total / weight; }
  double aic() const { return 2 * (double(n_parameters) - total); }
  double bic() const;
};

template <class T>
struct MixtureSample {
  Array<T> x;             ///< (rows, features), ordered by component.
  Array<int> components;  ///< (rows)
};

template <class T>
struct FittedMixture;
template <class T>
struct MixtureState;

/// A density model. Members other than the fits and `set_parameters` throw unless it is fitted.
template <class T>
class GaussianMixture
    : public WithOptions<GaussianMixture<T>, Unsupervised<T>, GaussianMixtureOptions> {
 public:
  static constexpr std::string_view kind_name = "GaussianMixture";
  using GaussianMixture::WithOptions::WithOptions;

  /// K: the size that was asked for, or the candidate that was kept.
  Index n_components() const;
  MixtureParameters parameters() const;
  /// The inverses of the covariances, in the same layout.
  Array<double> precisions() const;
  /// Upper triangular factors U of the precisions U U', in the same layout.
  Array<double> precisions_cholesky() const;
  /// The mean log-density of the training rows before each pass, in the user's units.
  std::vector<double> lower_bounds() const;
  /// The BIC of each size that the fit tried, as rows of (size, BIC).
  Array<double> bic_path() const;

  /// Becomes the given mixture, with `report` as its history. Throws unless the shapes agree, the
  /// weights sum to 1 and the covariances are symmetric and positive definite.
  void set_parameters(const MixtureParameters& parameters, const Report& report = {});

  /// One column: the likeliest component of each row of `x` (rows, n_features).
  template <class Out = Matrix<int>>
  Out predict(const Table& x) const {
    Array<int> components(x.rows);
    this->winners(x, components.data());
    return components;
  }
  /// (rows, n_components): the responsibilities.
  template <class Out = Matrix<T>>
  Out predict_proba(const Table& x) const {
    return this->answer(Output::probabilities, x);
  }
  /// One column: the log-density of each row's observed values.
  template <class Out = Matrix<T>>
  Out score_samples(const Table& x) const {
    return this->answer(Output::values, x);
  }
  /// Gives the mean log-density, AIC and BIC. Throws if `x` has no observed value.
  Likelihood likelihood(const Table& x, const Table& sample_weight = {}) const;

  /// A copy of `x` with each NaN replaced by its expectation, given the rest of its row.
  Array<double> impute(const Table& x) const;
  /// The mixture over the other columns, in their order, given that `columns` hold `values`.
  /// Throws unless the columns are distinct and leave one over, and the values are finite.
  GaussianMixture condition(const std::vector<Index>& columns,
                            const std::vector<double>& values) const;
  /// Draws `rows` >= 1 rows. Without a seed each call gives new ones.
  MixtureSample<T> sample(Index rows, std::optional<std::int64_t> random_state = {}) const;

  InputPolicy input_policy() const override;
  /// `Output::values` is the log-density.
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;
  bool has_winners() const override { return true; }

 protected:
  void train(const Dataset& data, Start start) override;
  void rescale(const Rescaling& change) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  const MixtureState<T>& state() const;

  std::shared_ptr<const MixtureState<T>> state_;
};

/// Bayes' rule on a mixture for each class. `n_components` counts the components of one class, and
/// a tied covariance is shared within a class. Members other than `fit` throw unless it is fitted.
template <class T>
class GaussianMixtureClassifier : public WithOptions<GaussianMixtureClassifier<T>, Classifier<T>,
                                                     GaussianMixtureClassifierOptions> {
 public:
  static constexpr std::string_view kind_name = "GaussianMixtureClassifier";
  using GaussianMixtureClassifier::WithOptions::WithOptions;

  /// In the order of `classes().values`, like `mixtures`.
  const std::vector<double>& priors() const;
  std::vector<MixtureParameters> mixtures() const;

  InputPolicy input_policy() const override;
  /// `Output::scores` are log-probabilities or, for two classes, the log-odds.
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  std::vector<double> priors_;
  std::shared_ptr<const std::vector<FittedMixture<T>>> mixtures_;
};

extern template class GaussianMixture<float>;
extern template class GaussianMixture<double>;
extern template class GaussianMixtureClassifier<float>;
extern template class GaussianMixtureClassifier<double>;

}  // namespace ncfast
