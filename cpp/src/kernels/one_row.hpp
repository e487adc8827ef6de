// A whole network for a single row, where setting up each product would take longer than doing it.
#pragma once

#include <ncfast/activation.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// A padded (inputs + 1, units) matrix in a parameter vector, with the biases in its last row.
struct OneRowLayer {
  Index offset, inputs, units, stride;
  Activation activation;
};

template <class T>
struct OneRowKernels {
  /// Passes the row in `values` through the layers, going back and forth between it and `spare`,
  /// and returns the one that holds the result. Each has padded room for the widest layer.
  T* (*forward)(const OneRowLayer* layers, Index depth, const T* parameters, T* values, T* spare);

  template <Isa>
  static OneRowKernels build();
};

}  // namespace ncfast
