// The layers that look across the steps of a sequence.
#pragma once

#include <memory>
#include <ncfast/sequence_model.hpp>
#include <string>

#include "nn/layer.hpp"

namespace ncfast {

/// Where a new layer stands, and the layouts to which it adds its matrices.
template <class T>
struct LayerSite {
  Layout<T>& parameters;
  Layout<T>& transposes;
  Index level, inputs, units;
  bool lowest;  ///< Whether it reads the data, which needs no errors.

  std::string name(const char* stem) const { return stem + ("_l" + std::to_string(level)); }
};

template <class T>
using LayerPointer = std::shared_ptr<const Layer<T>>;

/// Its state is its outputs and then an LSTM's cells, each padded.
template <class T>
LayerPointer<T> make_recurrent_layer(const LayerSite<T>& site, Cell cell);

/// Takes windows of one span only. Its state is its last `delay * dilation` inputs, end to end.
template <class T>
LayerPointer<T> make_delay_layer(const LayerSite<T>& site, Index delay, Index dilation,
                                 Activation activation);

/// Has outputs only in the last window of a group, with a row for each span.
template <class T>
LayerPointer<T> make_pooling_layer(Index units, Pooling pooling);

/// The single kinds in `pooling`, in the order of the layer's outputs.
std::vector<Pooling> kinds_of(Pooling pooling);

}  // namespace ncfast
