// Time-delay networks: causal layers whose weights are shared over time.
#pragma once

#include <ncfast/sequence_model.hpp>

namespace ncfast {

/// An empty list is left to the data.
struct TdnnOptions : SequenceOptions {
  /// Stacked; under `Solver::ridge`, side by side.
  std::vector<Index> hidden_layer_sizes;
  /// How many earlier steps each layer sees beside the present one; one number serves all layers.
  /// Before a sequence starts, inputs count as their mean and hidden units as zero.
  std::vector<Index> delays;
  /// How far apart those steps are; one number serves all layers.
  std::vector<Index> dilations;
  Activation activation = Activation::relu;  ///< Identity, logistic, tanh or relu.

  void describe(Fields& fields);
  NamedLayers layers() const;
};

/// Labels for each sequence, or for each step. Its verbs are those of `SequenceClassifier`.
template <class T>
class TdnnClassifier : public WithOptions<TdnnClassifier<T>, SequenceClassifier<T>, TdnnOptions> {
 public:
  static constexpr std::string_view kind_name = "TDNNClassifier";
  using TdnnClassifier::WithOptions::WithOptions;

 protected:
  NamedLayers layers() const override { return this->options.layers(); }
};

/// Real targets for each sequence, or for each step. Its verbs are those of `SequenceRegressor`.
template <class T>
class TdnnRegressor : public WithOptions<TdnnRegressor<T>, SequenceRegressor<T>, TdnnOptions> {
 public:
  static constexpr std::string_view kind_name = "TDNNRegressor";
  using TdnnRegressor::WithOptions::WithOptions;

 protected:
  NamedLayers layers() const override { return this->options.layers(); }
};

}  // namespace ncfast
