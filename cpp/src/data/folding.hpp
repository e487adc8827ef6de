// Folding a change of scaling into a layer of weights, so that it computes the same function. A
// `layer` is (inputs + 1, units), with the biases last. The identity scaling stands for raw units.
#pragma once

#include <ncfast/scaling.hpp>

namespace ncfast {

/// The layer of these weights, whose biases follow them at the same stride.
template <class T>
View<T> with_biases(View<T> weights) {
  ++weights.rows;
  return weights;
}

/// Makes a first layer take inputs scaled by `to` where it took them scaled by `from`. Behind a
/// delay line it has all the features once for each tap.
template <class T>
void change_inputs(View<T> layer, const Scaling& from, const Scaling& to) {
  const Index bias = layer.rows - 1;
  for (Index i = 0; i < bias; ++i) {
    const Index feature = i % from.size();
    const double growth = to.scale()[feature] / from.scale()[feature];
    const double shift = from.apply(to.mean()[feature], feature);
    for (Index j = 0; j < layer.cols; ++j) {
      layer(bias, j) += T(shift * layer(i, j));
      layer(i, j) *= T(growth);
    }
  }
}

/// Makes a linear last layer give targets scaled by `to` where it gave them scaled by `from`.
template <class T>
void change_targets(View<T> layer, const Scaling& from, const Scaling& to) {
  const Index bias = layer.rows - 1;
  for (Index j = 0; j < from.size(); ++j) {
    const double growth = from.scale()[j] / to.scale()[j];
    for (Index i = 0; i < bias; ++i) layer(i, j) = T(layer(i, j) * growth);
    layer(bias, j) = T(to.apply(from.undo(layer(bias, j), j), j));
  }
}

}  // namespace ncfast
