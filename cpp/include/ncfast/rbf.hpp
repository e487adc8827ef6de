// Radial basis function networks: f(x) = sum_j w_j phi(|x - c_j| / width_j) + a polynomial in x.
#pragma once

#include <memory>
#include <ncfast/gradient_options.hpp>
#include <ncfast/rbf_kernel.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

/// Where the centres are placed.
enum class RbfCenters {
  kmeans,  ///< Averages of rows. None is a row, even where a cluster has only one.
  random,  ///< Distinct rows.
  ols,     ///< Rows, by forward selection with orthogonal least squares.
  em,      ///< The means of a spherical Gaussian mixture.
  all      ///< Every distinct row: exact interpolation, smoothed by `alpha`.
};

/// One width for all, or one for each centre, or one for each input.
enum class RbfWidths { shared, per_center, per_input };

/// What `alpha` multiplies in the penalty on the weights w.
enum class RbfPenalty {
  kernel,  ///< w'Kw, where K holds the units' responses to the centres: the function's own norm.
  weights  ///< w'w
};

/// The output weights minimise the summed, weighted squared error plus `alpha` times the penalty,
/// in scaled units. An empty `alpha`, `width` or `n_centers` is chosen by
/// cross-validation. `n_init` restarts k-means or EM; the other options of
/// `GradientOptions` are for `fine_tune`.
struct RbfOptions : GradientOptions {
  /// Lowered to the number of distinct rows.
  Auto<Index> n_centers;
  /// By default k-means.
  Auto<RbfCenters> centers;
  /// (centres, n_inputs), in the units of `encode`. Unless empty, it takes the place of `centers`.
  Array<double> given_centers;
  /// In scaled units: one value, or one for each input, or one for each centre.
  Auto<std::vector<double>> width;
  /// By default it follows the size of `width`; without that, widths are per input if that
  /// cross-validates clearly better than a shared one.
  Auto<RbfWidths> width_mode;
  /// By default Gaussian. Exact interpolation with an open width may take multiquadrics.
  Auto<RbfKernel> kernel;
  /// Of the polynomial: -1 for none, 0 for a bias. By default 1 for thin plates, and else 0.
  Auto<Index> degree;
  /// By default the kernel norm, where the units have one and `fine_tune` is off.
  Auto<RbfPenalty> penalty;
  /// For `ols`: stop once the mean squared error is below this share of the targets' variance.
  std::optional<double> error_goal;
  /// Go on to train centres, widths and weights together by their gradient.
  bool fine_tune = false;
  /// Leave out up to three rows whose targets lie several times as far out as all others. By
  /// default, unless `alpha` is given.
  Auto<bool> ignore_wild_targets;

  void describe(Fields& fields);
};

/// What a fit settled on.
struct RbfChoices {
  RbfKernel kernel = RbfKernel::gaussian;
  RbfWidths width_mode = RbfWidths::shared;
  RbfPenalty penalty = RbfPenalty::kernel;
  Index degree = 0;
  double alpha = 0;
  /// The cross-validated mean squared error in scaled units, before any fine-tuning. Empty if
  /// nothing was chosen by it.
  std::optional<double> cv_error;
};

struct RbfState;

/// What the classifier and the regressor share. Members throw unless the model is fitted.
/// Large weights of opposite signs are normal here, so all arithmetic is in double, and `T` is the
/// type of the results alone. `transform` gives the responses of the units, (rows, centres).
template <class Base>
class Rbf : public Base {
  using T = typename Base::Scalar;

 public:
  const RbfChoices& choices() const;
  /// (centres, n_inputs), in the units of `encode`.
  Array<double> centers() const;
  /// (centres, n_inputs): the width of each unit along each scaled input.
  Array<double> widths() const;
  /// (monomials, n_inputs): the power of each scaled input in each term of the polynomial. The
  /// first term is always the constant.
  Array<int> tail_powers() const;
  /// (centres + monomials, outputs), in the targets' units; a classifier's are logits.
  Array<double> coef() const;

  /// (rows, outputs * features): the derivative of each output by each input, in raw units. A
  /// classifier's outputs are its probabilities; for two classes, that of the second.
  Array<T> jacobian(const Table& x) const;

  Record settled_options() const override;
  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;
  InputPolicy input_policy() const override;
  Index output_size(Output output) const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  const RbfState& state() const;
  void train(const Dataset& data, Start start) override;
  bool warm_starts() override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  const RbfOptions& network_options() const {
    return static_cast<const RbfOptions&>(this->common_options());
  }

  std::shared_ptr<const RbfState> state_;
};

/// Least squares on class indicators. Probabilities are a softmax of the outputs, scaled and
/// shifted to suit held-out predictions best. Two classes share one logistic output.
template <class T>
class RbfClassifier : public WithOptions<RbfClassifier<T>, Rbf<Classifier<T>>, RbfOptions> {
 public:
  static constexpr std::string_view kind_name = "RBFClassifier";
  using RbfClassifier::WithOptions::WithOptions;
};

/// One or several targets, which share the units and are scaled inside like the inputs.
template <class T>
class RbfRegressor : public WithOptions<RbfRegressor<T>, Rbf<Regressor<T>>, RbfOptions> {
 public:
  static constexpr std::string_view kind_name = "RBFRegressor";
  using RbfRegressor::WithOptions::WithOptions;
};

extern template class RbfClassifier<float>;
extern template class RbfClassifier<double>;
extern template class RbfRegressor<float>;
extern template class RbfRegressor<double>;

}  // namespace ncfast
