// AdaBoost: each member trains with more weight on the rows that the earlier ones got wrong.
//
// A fit stops with the reason "n_estimators"; "perfect_fit" after a member with no error; "chance"
// at one that is no better than guessing; or "learning_rate" at one whose weight is so large that
// it would raise the loss. The last two leave that member out, unless it is the first.
#pragma once

#include <ncfast/ensemble.hpp>

namespace ncfast {

struct BoostingOptions : EnsembleOptions {
  /// The model to copy: a classifier or regressor of the ensemble's own scalar type. Null: a small
  /// MLP, briefly trained.
  std::shared_ptr<const Model> estimator;
  Index n_estimators = 50;
  /// A factor on each member's weight, and so on how fast the rows' weights move.
  double learning_rate = 1;
  /// Give an MLP that trains on minibatches each row as often as its weight says, in place of the
  /// weights. With those, a few batches would carry nearly all of an epoch's gradient.
  bool resample = true;

  void describe(Fields& fields);
};

/// A row's loss, from the ratio r of its error to the largest error.
enum class BoostingLoss {
  linear,      ///< r
  square,      ///< r^2
  exponential  ///< 1 - exp(-r)
};

struct BoostingClassifierOptions : BoostingOptions {
  BoostingClassifierOptions(BoostingOptions shared = {}) : BoostingOptions(std::move(shared)) {}

  /// Probabilities are the softmax of the shares of the vote over this. Left empty it is fitted to
  /// held-out rows or, in a fit without trials, the probabilities are the shares themselves.
  Auto<double> temperature;

  void describe(Fields& fields);
};

struct BoostingRegressorOptions : BoostingOptions {
  BoostingLoss loss = BoostingLoss::linear;

  void describe(Fields& fields);
};

/// Multi-class AdaBoost (SAMME). `member_errors` are error rates under each round's weights.
template <class T>
class BoostingClassifier : public WithOptions<BoostingClassifier<T>, Ensemble<Classifier<T>>,
                                              BoostingClassifierOptions> {
 public:
  static constexpr std::string_view kind_name = "BoostingClassifier";
  using BoostingClassifier::WithOptions::WithOptions;

  /// As it was used; empty if the probabilities are the shares of the vote.
  std::optional<double> temperature() const;
  /// (members, rows): row m holds the codes of the classes that the first m + 1 members vote for.
  Array<int> staged_winners(const Table& x) const;

  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  std::vector<std::shared_ptr<const Model>> prototypes() const override {
    if (!this->options.estimator) return {};
    return {this->options.estimator};
  }
  Combination combination() const override { return Combination::vote; }
};

/// AdaBoost.R2. `member_errors` are mean losses under each round's weights. The error of a row of
/// several targets is its length, in standardised units.
template <class T>
class BoostingRegressor
    : public WithOptions<BoostingRegressor<T>, Ensemble<Regressor<T>>, BoostingRegressorOptions> {
 public:
  static constexpr std::string_view kind_name = "BoostingRegressor";
  using BoostingRegressor::WithOptions::WithOptions;

  /// (members, rows * targets): row m holds the predictions of the first m + 1 members.
  Array<T> staged_predict(const Table& x) const;

  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  std::vector<std::shared_ptr<const Model>> prototypes() const override {
    if (!this->options.estimator) return {};
    return {this->options.estimator};
  }
  Combination combination() const override { return Combination::median; }
};

extern template class BoostingClassifier<float>;
extern template class BoostingClassifier<double>;
extern template class BoostingRegressor<float>;
extern template class BoostingRegressor<double>;

}  // namespace ncfast
