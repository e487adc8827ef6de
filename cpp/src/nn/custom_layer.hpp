// A user's layer among the library's own.
#pragma once

#include <memory>
#include <ncfast/custom_views.hpp>
#include <string>

#include "nn/layer.hpp"

namespace ncfast {

/// Adds its weights, if it has any, to `layout` under `name`.
template <class T>
std::shared_ptr<const RowLayer<T>> adapt_layer(std::shared_ptr<const LayerFunctions<T>> functions,
                                               Index inputs, Layout<T>& layout, std::string name);

}  // namespace ncfast
