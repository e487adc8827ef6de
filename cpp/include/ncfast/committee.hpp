// Ensemble averaging: members train side by side, and their answers are combined linearly.
#pragma once

#include <ncfast/ensemble.hpp>

namespace ncfast {

enum class CommitteeWeights {
  equal,
  /// The weights >= 0, summing to 1, with the least squared error on held-out rows.
  optimal
};

struct CommitteeOptions : EnsembleOptions {
  /// The models to copy, in turn: classifiers or regressors of the committee's own scalar type.
  /// Empty: an MLP with default options.
  std::vector<std::shared_ptr<const Model>> estimator;
  /// By default 10 copies of one model, or one copy of each of several.
  Auto<Index> n_estimators;
  /// Train each member on rows drawn with replacement, class by class.
  bool bootstrap = false;
  CommitteeWeights weights = CommitteeWeights::equal;
  /// The share of rows that optimal weights keep from the members, if no validation set is passed.
  double validation_fraction = 0.2;

  void describe(Fields& fields);
};

/// Averages probabilities. `member_errors` are the shares of rows labelled wrongly.
template <class T>
class CommitteeClassifier
    : public WithOptions<CommitteeClassifier<T>, Ensemble<Classifier<T>>, CommitteeOptions> {
 public:
  static constexpr std::string_view kind_name = "CommitteeClassifier";
  using CommitteeClassifier::WithOptions::WithOptions;

  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  std::vector<std::shared_ptr<const Model>> prototypes() const override {
    return this->options.estimator;
  }
  Combination combination() const override { return Combination::average; }
};

/// Averages predictions. `member_errors` are mean squared errors of standardised targets.
template <class T>
class CommitteeRegressor
    : public WithOptions<CommitteeRegressor<T>, Ensemble<Regressor<T>>, CommitteeOptions> {
 public:
  static constexpr std::string_view kind_name = "CommitteeRegressor";
  using CommitteeRegressor::WithOptions::WithOptions;

  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  std::vector<std::shared_ptr<const Model>> prototypes() const override {
    return this->options.estimator;
  }
  Combination combination() const override { return Combination::average; }
};

extern template class CommitteeClassifier<float>;
extern template class CommitteeClassifier<double>;
extern template class CommitteeRegressor<float>;
extern template class CommitteeRegressor<double>;

}  // namespace ncfast
