// The linear model that the training of a NARX model starts from.
#pragma once

#include "models/narx/narx_state.hpp"

namespace ncfast {

/// (1 + inputs, series): the least-squares biases and weights for these steps, in scaled units.
template <class T>
Array<double> fit_linear(const NarxState<T>& state, const Array<T>& tape, const Samples& steps);

}  // namespace ncfast
