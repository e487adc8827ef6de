// Single layers that learn one row at a time: the perceptron, and the other classical rules.
// Accessors throw unless the model is fitted. Errors and threads are as for every `Model`.
#pragma once

#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/linear_map.hpp>
#include <ncfast/supervised.hpp>

namespace ncfast {

struct OnlineOptions : IterativeOptions {
  /// Visit the rows in a new random order in each pass.
  bool shuffle = true;

  void describe(Fields& fields);
};

/// How perceptron units share out three classes or more. Two classes always take one unit.
enum class Multiclass {
  ovr,    ///< Each unit learns its class against the rest.
  ovo,    ///< A unit for each pair of classes; they vote.
  argmax  ///< A unit for each class, corrected only when the wrong one is highest.
};

/// Which weights a perceptron predicts with.
enum class Keep {
  /// Of the last and the averaged weights after each pass, those with the least training error.
  /// Under `partial_fit`, which never sees all rows, the averaged ones.
  best,
  last,
  average  ///< The mean of the weights after every row so far.
};

enum class Penalty { l2, l1, elasticnet };

struct PerceptronOptions : OnlineOptions {
  Multiclass multiclass = Multiclass::argmax;
  Keep keep = Keep::best;
  double eta0 = 1;  ///< The learning rate. Without a penalty it only scales the weights.
  bool fit_intercept = true;
  /// Shrinks the weights after each row, by `alpha` in scaled units.
  std::optional<Penalty> penalty;
  double alpha = 1e-4;
  double l1_ratio = 0.15;  ///< The share of `l1` in `elasticnet`.
  /// Stop when the error on held-out rows stops falling. A validation set also turns this on.
  bool early_stopping = false;
  double validation_fraction = 0.1;
  /// Weight the rows so that all classes count alike.
  bool balance_classes = false;

  void describe(Fields& fields);
};

/// Rosenblatt's perceptron. The loss of a pass is the share of rows that needed a correction, and
/// the fit has converged when that is zero: its stop reason is then "separated".
template <class T>
class Perceptron : public WithOptions<Perceptron<T>, Classifier<T>, PerceptronOptions> {
 public:
  static constexpr std::string_view kind_name = "Perceptron";
  using Perceptron::WithOptions::WithOptions;

  /// One unit for two classes; else one for each class or, under `ovo`, for the pairs (0, 1),
  /// (0, 2), ... (1, 2), ..., positive for the second of the pair.
  LinearMap weights() const;
  /// Rows learnt from, over all passes.
  double samples_seen() const;

  /// Under `ovo` a class's score is its votes, plus less than a third to break ties.
  Index output_size(Output output) const override;
  InputPolicy input_policy() const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void rescale(const Rescaling& move) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  struct State;
  const State& state() const;
  std::shared_ptr<const State> state_;
};

/// The change of the weight from input x_i to a unit with output y and target t, per unit of rate.
enum class SupervisedRule {
  widrow_hoff,  ///< (t - y) x_i
  delta,        ///< (t - y) f'(net) x_i, with y = f(net)
  correlation,  ///< t x_i
  outstar       ///< (t - w_i) x_i, for inputs that are not negative
};

struct SingleLayerOptions : OnlineOptions {
  SupervisedRule rule = SupervisedRule::widrow_hoff;
  /// The delta rule's f: logistic or tanh. `standardize` maps the targets' range onto its range.
  Activation activation = Activation::logistic;
  /// A constant rate, in scaled units. Empty: a falling rate that cannot diverge.
  Auto<double> learning_rate;
  /// Empty: on for `widrow_hoff` and `delta`, off for the two associative rules.
  Auto<bool> fit_intercept, standardize;

  void describe(Fields& fields);
};

/// One unit for each target, trained by a supervised rule.
template <class T>
class SingleLayerRegressor
    : public WithOptions<SingleLayerRegressor<T>, Regressor<T>, SingleLayerOptions> {
 public:
  static constexpr std::string_view kind_name = "SingleLayerRegressor";
  using SingleLayerRegressor::WithOptions::WithOptions;

  /// Gives the predictions or, under the delta rule, the net inputs: the predictions are then
  /// `target_scaling().undo(f(net))`.
  LinearMap weights() const;
  const Scaling& target_scaling() const;
  /// The rate given, or the one from which the automatic rate falls.
  double learning_rate() const;

  InputPolicy input_policy() const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void rescale(const Rescaling& move) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  struct State;
  const State& state() const;
  std::shared_ptr<const State> state_;
};

/// The change of the weights w_j of a unit with output y_j = w_j . x, per unit of rate.
enum class HebbianRule {
  hebb,    ///< y_j x, then w_j is normalised. Every unit finds the first principal component.
  oja,     ///< y_j (x - sum of y_k w_k over all k). The units span the principal subspace.
  sanger,  ///< The same over k <= j. The units find the principal components, in order.
  wta      ///< x - w_j, for the unit with the highest output alone.
};

struct HebbianOptions : OnlineOptions {
  HebbianOptions() { standardize = false; }

  /// The number of units: at most the number of features, except for `wta`. Empty: 2, if possible.
  Auto<Index> n_components;
  HebbianRule rule = HebbianRule::sanger;
  /// A constant rate. Empty: a falling rate that follows the spread of the data.
  Auto<double> learning_rate;
  /// Subtract the mean row first, without which the components are not the principal ones.
  bool center = true;
  /// Starting weights (units, features), which act on centred and scaled rows. Empty: random
  /// orthonormal ones or, for `wta`, random rows.
  std::optional<Array<double>> init;

  void describe(Fields& fields);
};

/// Linear units that learn without targets. `transform` gives their outputs, and `winners` the
/// unit with the highest. The loss is the share of the rows' squared length that is not explained.
template <class T>
class HebbianNetwork : public WithOptions<HebbianNetwork<T>, Unsupervised<T>, HebbianOptions> {
 public:
  static constexpr std::string_view kind_name = "HebbianNetwork";
  using HebbianNetwork::WithOptions::WithOptions;

  /// (units, features). They act on rows after `input_scaling()`.
  Array<double> components() const;
  /// The rate given, or the one from which the automatic rate falls.
  double learning_rate() const;
  /// From outputs (rows, units) to the sum of the components so weighted, in raw units.
  Array<T> inverse_transform(const Table& outputs) const;

  Index output_size(Output output) const override;
  InputPolicy input_policy() const override;
  double work_per_row() const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  void choose(const Table& x, Selection rows, int* out, Workspace& scratch) const override;
  bool has_winners() const override { return true; }

 protected:
  void train(const Dataset& data, Start start) override;
  void rescale(const Rescaling& move) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  struct State;
  const State& state() const;
  std::shared_ptr<const State> state_;
};

extern template class Perceptron<float>;
extern template class Perceptron<double>;
extern template class SingleLayerRegressor<float>;
extern template class SingleLayerRegressor<double>;
extern template class HebbianNetwork<float>;
extern template class HebbianNetwork<double>;

}  // namespace ncfast
