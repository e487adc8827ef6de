// Multilayer perceptrons: classifier, regressor and autoencoder.
#pragma once

#include <memory>
#include <ncfast/activation.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/supervised.hpp>
#include <vector>

namespace ncfast {

struct MlpOptions : GradientOptions {
  /// Units in each hidden layer. An empty vector gives a single-layer network.
  Auto<std::vector<Index>> hidden_layer_sizes;
  Auto<Activation> activation;
  /// Unless empty, takes the place of `activation`, with one for each of `hidden_layer_sizes`.
  std::vector<Activation> layer_activations;
  /// By default softmax or logistic for a classifier, exp for the Poisson loss, and else identity.
  Auto<Activation> output_activation;
  /// By default the log loss where the outputs allow it, and else the squared error.
  Auto<Loss> loss;
  double huber_delta = 1;  ///< In scaled units.
  double quantile = 0.5;   ///< The one that `Loss::quantile` estimates.
  /// Moves the targets of bounded outputs this share of their range away from the flat ends.
  double target_offset = 0;
  /// Weights start uniform in [-init_range, init_range].
  Auto<double> init_range;
  /// A factor on the learning rate of each layer of weights, for `sgd` and `adam`.
  std::optional<std::vector<double>> layer_learning_rates;
  /// Standard deviation of the noise added to scaled inputs during training, for `sgd` and `adam`.
  Auto<double> input_noise;
  /// The share of hidden units that is silenced for each training row, for `sgd` and `adam`.
  Auto<double> dropout;
  /// Classifiers under the log loss: a fresh fit ends by dividing the last layer by this, which
  /// calibrates the probabilities.
  Auto<double> temperature;
  /// Classifiers: weight the rows so that all classes count alike.
  bool balance_classes = false;

  void describe(Fields& fields);
};

struct AutoencoderOptions : MlpOptions {
  /// The size of the code. `hidden_layer_sizes` lists the encoder's layers; the decoder mirrors
  /// them.
  Index n_components = 2;

  void describe(Fields& fields);
};

/// Damage to a trained network.
struct Lesion {
  double units = 0;    ///< The share of hidden units that is removed.
  double weights = 0;  ///< The share of weights that is cut.
  double noise = 0;    ///< Noise on each weight, relative to its layer's root mean square weight.
  /// Limits the damage to one layer of weights, counted from 0, and to the units that it feeds.
  std::optional<Index> layer;
  std::optional<std::int64_t> random_state;
};

/// The shape of a fitted network, with all that was left automatic filled in.
struct MlpStructure {
  std::vector<Index> layer_sizes;  ///< From the inputs to the outputs.
  Activation activation = Activation::relu;
  Activation output_activation = Activation::identity;
  Loss loss = Loss::squared_error;
  Index code_level = 0;  ///< The linear middle level of an autoencoder; 0 otherwise.
  double input_noise = 0;
  double dropout = 0;
  /// One for each hidden layer, in place of `activation`, if the options listed them.
  std::vector<Activation> layer_activations = {};
};

template <class T>
class MlpState;

/// What the three kinds of MLP share. Members throw unless the model is fitted.
template <class Base>
class Mlp : public Base {
  using T = typename Base::Scalar;

 public:
  /// References are valid until the model next changes.
  const MlpStructure& structure() const;
  const SolverChoices& choices() const;
  /// Rows seen by `sgd` or `adam`, over all passes.
  double samples_seen() const;
  /// The accuracy or R² of the validation rows after each pass; empty without any.
  std::vector<double> validation_scores() const;

  /// Each layer's weights (inputs, units) and biases (units), in the user's units: a plain forward
  /// pass from `encode(x)` reproduces the predictions.
  std::vector<Array<double>> coefs() const;
  std::vector<Array<double>> intercepts() const;
  /// Replaces all weights by values in the user's units, and empties the report, which no longer
  /// describes them. Throws unless the shapes match.
  void set_weights(const std::vector<Array<double>>& coefs,
                   const std::vector<Array<double>>& intercepts);

  /// The outputs of every layer, each (rows, units). The last is in the user's units.
  std::vector<Array<T>> activations(const Table& x) const;
  /// (rows, outputs * features): the derivative of each output unit by each input, in raw units.
  Array<T> jacobian(const Table& x) const;
  /// Damages this network; apply it to a copy to keep the original.
  void damage(const Lesion& lesion);

  Record settled_options() const override;
  bool plan_trials(const Dataset& data, TrialPlan& plan) const override;
  Settlement<T> search(Trials<T>& trials) const override;
  InputPolicy input_policy() const override;
  double work_per_row() const override;

 protected:
  const MlpState<T>& state() const;
  void train_network(const MlpOptions& options, const Dataset& data, Start start,
                     Index n_codes = 0);
  void rescale(const Rescaling& change) override;
  void write_state(Record& record) const override;
  void read_state(const Record& record) override;
  bool learns_online() const override { return true; }

 private:
  const MlpOptions& mlp_options() const {
    return static_cast<const MlpOptions&>(this->common_options());
  }

  std::shared_ptr<const MlpState<T>> state_;
};

/// Binary, multi-class or multi-label. Two classes share one logistic output.
template <class T>
class MlpClassifier : public WithOptions<MlpClassifier<T>, Mlp<Classifier<T>>, MlpOptions> {
 public:
  static constexpr std::string_view kind_name = "MLPClassifier";
  using MlpClassifier::WithOptions::WithOptions;

  Index output_size(Output output) const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void read_state(const Record& record) override;
  bool allows_multilabel() const override { return true; }
};

/// One or several targets, which are scaled inside like the inputs.
template <class T>
class MlpRegressor : public WithOptions<MlpRegressor<T>, Mlp<Regressor<T>>, MlpOptions> {
 public:
  static constexpr std::string_view kind_name = "MLPRegressor";
  using MlpRegressor::WithOptions::WithOptions;

  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void read_state(const Record& record) override;
};

/// Learns to reproduce its input through a narrow linear layer. `transform` gives that code.
template <class T>
class Autoencoder : public WithOptions<Autoencoder<T>, Mlp<Unsupervised<T>>, AutoencoderOptions> {
 public:
  static constexpr std::string_view kind_name = "Autoencoder";
  using Autoencoder::WithOptions::WithOptions;

  using Unsupervised<T>::fit;
  /// With early stopping on the rows of `x_val`.
  const Report& fit(const Table& x, const Table& sample_weight, const Table& x_val);

  /// From codes (rows, n_components) to (rows, features) in raw units, with level numbers for
  /// categories.
  Array<T> inverse_transform(const Table& codes) const;
  /// The share of each encoded column's variance that the reconstruction keeps, averaged over them.
  double score(const Table& x, const Table& sample_weight = {}) const;
  /// (rows, 1): minus the mean squared error of the reconstruction in scaled units, so low for an
  /// outlier.
  Array<T> score_samples(const Table& x) const;

  /// `Output::values` is the reconstruction.
  Index output_size(Output output) const override;
  void evaluate(Output output, const Table& x, Selection rows, View<T> out,
                Workspace& scratch) const override;
  InputPolicy input_policy() const override;

 protected:
  void train(const Dataset& data, Start start) override;
  void read_state(const Record& record) override;

 private:
  /// From the last layer's net inputs to the user's columns.
  void decode(View<T> net, View<T> out, Workspace& scratch) const;
};

extern template class MlpClassifier<float>;
extern template class MlpClassifier<double>;
extern template class MlpRegressor<float>;
extern template class MlpRegressor<double>;
extern template class Autoencoder<float>;
extern template class Autoencoder<double>;

}  // namespace ncfast
