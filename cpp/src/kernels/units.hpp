// Activations, noise and losses on blocks of units. All views are padded.
#pragma once

#include <cstdint>
#include <ncfast/activation.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// An output layer's units and the error measured on them.
struct Criterion {
  Activation output = Activation::identity;
  Loss loss = Loss::squared_error;
  double huber_delta = 1;
  double quantile = 0.5;
};

template <class T>
struct UnitKernels {
  /// z = f(z), for any activation.
  void (*activate)(Activation f, View<T> z);
  /// z = f(z) and slopes = f'(z), for an element-wise activation.
  void (*activate_with_slopes)(Activation f, View<T> z, View<T> slopes);
  /// errors *= f', for an activation whose slope follows from the units' outputs.
  void (*times_slope)(Activation f, View<const T> outputs, View<T> errors);

  // Noise depends on the seed and on a unit's row id and column, not on the block it falls in.
  /// Zeroes a random `share` of the units and scales up the rest, in both views alike.
  void (*drop_out)(T share, std::uint64_t seed, Selection rows, View<T> outputs, View<T> slopes);
  /// Adds nearly normal noise of the given standard deviation.
  void (*jitter)(T spread, std::uint64_t seed, Selection rows, View<T> values);

  /// Given the output layer's net inputs `z`, writes each row's loss to `losses` and replaces `z`
  /// by the loss's derivative, both times the row's weight. `weights` may be null. Rows of softmax
  /// targets sum to 1. The targets' padding must be zero, and that of `z` becomes zero.
  void (*loss_and_deltas)(const Criterion& criterion, View<T> z, View<const T> targets,
                          const T* weights, T* losses);

  /// Row i of `out`, which is not padded, becomes the outer product of (inputs[i], 1) and
  /// deltas[i].
  void (*outer_rows)(View<const T> inputs, View<const T> deltas, View<double> out);

  template <Isa>
  static UnitKernels build();
};

}  // namespace ncfast
