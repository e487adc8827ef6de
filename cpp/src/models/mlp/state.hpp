// A fitted MLP, whichever of the three kinds it serves. Its inputs' scaling is the model's.
#pragma once

#include <ncfast/mlp.hpp>

#include "data/running_moments.hpp"
#include "nn/network.hpp"
#include "train/parameters.hpp"

namespace ncfast {

template <class T>
class MlpState {
 public:
  MlpStructure structure;
  Network<T> network;
  Parameters<T> parameters;
  /// From the output units' values to targets, or to a classifier's zeros and ones.
  Scaling targets;
  RunningMoments seen_targets;  ///< Of a regressor.

  /// Makes `network` from `structure`, and returns the layout of its parameters.
  Layout<T> build(const std::vector<double>& layer_rates = {});
  Index n_outputs() const { return structure.layer_sizes.back(); }

  /// Reads the rows and runs them up to level `top`; by default to the output layer's net inputs.
  Trace<T> run(const Table& x, Selection rows, const Scaling& input, Workspace& scratch,
               Purpose purpose = Purpose::prediction, Index top = 0) const;
  /// Only those net inputs.
  View<T> net_inputs(const Table& x, Selection rows, const Scaling& input,
                     Workspace& scratch) const {
    return network.net_inputs(parameters.data(), x, rows, input, scratch);
  }
  /// Turns net inputs, in place, into the output units' values, and writes those in raw units.
  void to_predictions(View<T> net, View<T> out) const;

  /// A layer in the user's units, as (inputs + 1, units) with the biases last.
  Array<double> raw_layer(Index l, const Scaling& input) const;
  void set_raw_layer(Index l, Array<double> raw, const Scaling& input);
  /// These change the weights so that a new scaling gives the same function.
  void rescale_inputs(const Rescaling& change);
  void rescale_targets(const Scaling& to);

  std::vector<Array<T>> activations(const Table& x, const Scaling& input) const;
  Array<T> jacobian(const Table& x, const Scaling& input) const;
  void damage(const Lesion& lesion);

  void write(Record& record) const;
  static MlpState read(const Record& record, Index n_features);
};

/// The `layer_activations` of a structure whose sizes are settled. Throws if the options list too
/// few or too many.
std::vector<Activation> activations_by_layer(const MlpOptions& options,
                                             const MlpStructure& structure,
                                             const MlpStructure* fitted);
/// The entry "activation": one name, or one for each hidden layer.
void write_activation(const MlpStructure& structure, Record& record);

/// Fits a new state, or a copy of `previous`. `n_codes` makes it an autoencoder, with `data.y` = x.
template <class T>
MlpState<T> train_mlp(MlpOptions options, Dataset data, Start start, Index n_codes,
                      const MlpState<T>* previous, Report& report);

extern template class MlpState<float>;
extern template class MlpState<double>;

}  // namespace ncfast
