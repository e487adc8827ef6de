// Recurrent networks, trained by back-propagation through time or as echo-state networks.
#pragma once

#include <ncfast/sequence_model.hpp>

namespace ncfast {

struct RnnOptions : SequenceOptions {
  Auto<Index> hidden_size;  ///< Units in each layer.
  Auto<Index> n_layers;     ///< Stacked; under `Solver::ridge`, side by side.
  Auto<Cell> cell;          ///< By default LSTM; under `Solver::ridge`, GRU with fixed gates.
  /// Errors go back through at most this many steps, for `sgd` and `adam`. With a target for each
  /// step, the weights move after each window of this length and the state carries on.
  std::optional<Index> truncation;

  void describe(Fields& fields);
  NamedLayers layers() const;
};

/// Labels for each sequence, or for each step. Its verbs are those of `SequenceClassifier`.
template <class T>
class RnnClassifier : public WithOptions<RnnClassifier<T>, SequenceClassifier<T>, RnnOptions> {
 public:
  static constexpr std::string_view kind_name = "RNNClassifier";
  using RnnClassifier::WithOptions::WithOptions;

 protected:
  NamedLayers layers() const override { return this->options.layers(); }
};

/// Real targets for each sequence, or for each step. Its verbs are those of `SequenceRegressor`.
template <class T>
class RnnRegressor : public WithOptions<RnnRegressor<T>, SequenceRegressor<T>, RnnOptions> {
 public:
  static constexpr std::string_view kind_name = "RNNRegressor";
  using RnnRegressor::WithOptions::WithOptions;

 protected:
  NamedLayers layers() const override { return this->options.layers(); }
};

}  // namespace ncfast
