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

  std::string name(const char* stem) const { return stem + ("_l" + std::to_string(level)); }
};

template <class T>
using LayerPointer = std::shared_ptr<const Layer<T>>;

template <class T>
LayerPointer<T> make_recurrent_layer(const LayerSite<T>& site, Cell cell);

/// Takes windows of one span only.
template <class T>
LayerPointer<T> make_delay_layer(const LayerSite<T>& site, Index delay, Activation activation);

/// Its outputs have a row for each span of the group, and are complete after the last window.
template <class T>
LayerPointer<T> make_pooling_layer(Index units, Pooling pooling);

}  // namespace ncfast
