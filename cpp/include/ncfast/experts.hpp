// Mixtures of experts: p(y | x) = sum over k of gate_k(x) p_k(y | x), with a network for each part.
#pragma once

#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

/// The loss is minus the log-likelihood. `solver` may be any but `lm`; left empty it is EM for
/// small linear experts and gates, and else L-BFGS or, for large jobs, Adam.
struct ExpertsOptions : GradientOptions {
  Index n_experts = 4;
  /// Unless empty, each of these numbers of experts is fitted, and the lowest BIC wins.
  std::vector<Index> candidate_experts;
  /// Units in each hidden layer. Empty: linear.
  std::vector<Index> expert_hidden_sizes, gate_hidden_sizes;
  Activation activation = Activation::tanh;
  /// Train by EM, whatever `solver` says: Python's `solver="em"`.
  bool em = false;

  void describe(Fields& fields);
};

struct ExpertsRegressorOptions : ExpertsOptions {
  /// Each expert's noise is estimated as if it had one more row, with this error in scaled units.
  /// That keeps an expert from collapsing onto a few rows.
  Auto<double> noise_prior;

  void describe(Fields& fields);
};

template <class T>
struct ExpertsState;

/// What the classifier and the regressor share. Members throw unless the model is fitted, and on
/// an `x` that is not (rows, n_features), or holds infinity. All units are the user's.
template <class Base>
class Experts : public Base {
  using T = typename Base::Scalar;

 public:
  Index n_experts() const;
  bool trained_by_em() const;
  /// After EM only `alpha` has a meaning.
  const SolverChoices& choices() const;

  /// (rows, experts): the probability that each expert answers for a row.
  Array<T> gate(const Table& x) const;
  /// (rows, experts * outputs): each expert's means or class probabilities.
  Array<T> expert_predictions(const Table& x) const;

  /// (rows, experts): the probability that each expert gave a row its target or label `y`.
  Array<T> responsibilities(const Table& x, const Table& y) const;
  /// Schwarz's criterion on these rows; lower is better.
  double bic(const Table& x, const Table& y, const Table& sample_weight = {}) const;

  /// (experts * outputs, n_inputs + 1), with the biases last. Empty unless the experts are linear.
  Array<double> expert_weights() const;
  /// (experts, n_inputs + 1), likewise. Empty unless the gate is linear.
  Array<double> gate_weights() const;

  InputPolicy input_policy() const override;
  Record settled_options() const override;
  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;
  double work_per_row() const override;
  /// A classifier's scores are its log-probabilities; for two classes, the log-odds of the second.
  Index output_size(Output output) const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  const ExpertsState<T>& state() const;
  void train_experts(const ExpertsOptions& options, Auto<double> noise_prior, const Dataset& data);
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;

 private:
  /// With encoded inputs, and codes for labels.
  Dataset labelled(const Table& x, const Table& y, const Table& sample_weight) const;

  std::shared_ptr<const ExpertsState<T>> state_;
};

/// Each expert is a softmax over the classes.
template <class T>
class MixtureOfExpertsClassifier
    : public WithOptions<MixtureOfExpertsClassifier<T>, Experts<Classifier<T>>, ExpertsOptions> {
 public:
  static constexpr std::string_view kind_name = "MixtureOfExpertsClassifier";
  using MixtureOfExpertsClassifier::WithOptions::WithOptions;

 protected:
  void train(const Dataset& data, Start start) override;
};

/// Each expert is a Gaussian about its outputs, with its own noise for each target. `predict` gives
/// the mixture's mean.
template <class T>
class MixtureOfExpertsRegressor
    : public WithOptions<MixtureOfExpertsRegressor<T>, Experts<Regressor<T>>,
                         ExpertsRegressorOptions> {
 public:
  static constexpr std::string_view kind_name = "MixtureOfExpertsRegressor";
  using MixtureOfExpertsRegressor::WithOptions::WithOptions;

  /// (experts, targets): standard deviations.
  Array<double> noise() const;
  /// (rows): log p(y | x). Throws unless `y` is (rows, targets) and finite.
  Array<T> log_density(const Table& x, const Table& y) const {
    return log_density_encoded(this->encoded(x), y);
  }
  /// The same for the columns of `encode(x)`.
  Array<T> log_density_encoded(const Table& x, const Table& y) const;
  /// (rows, levels * targets): quantiles of each target alone. Throws unless 0 < level < 1.
  Array<T> predict_quantiles(const Table& x, const std::vector<double>& levels) const;
  /// (rows, n_samples * targets): draws from p(y | x). Throws unless `n_samples` is positive.
  Array<T> sample(const Table& x, Index n_samples = 1,
                  std::optional<std::int64_t> random_state = {}) const;

 protected:
  void train(const Dataset& data, Start start) override;
};

extern template class Experts<Classifier<float>>;
extern template class Experts<Classifier<double>>;
extern template class Experts<Regressor<float>>;
extern template class Experts<Regressor<double>>;
extern template class MixtureOfExpertsClassifier<float>;
extern template class MixtureOfExpertsClassifier<double>;
extern template class MixtureOfExpertsRegressor<float>;
extern template class MixtureOfExpertsRegressor<double>;

}  // namespace ncfast
