// The element-wise part of one step of a recurrent layer, for several sequences at once.
#pragma once

#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// All views have a row for each sequence and are padded. In `input_term` and `recurrent_term` the
/// gates follow each other with no gap, so their rows need one spare line of finite values.
template <class T>
struct CellStep {
  /// The gates' net inputs or, going back, their deltas. A GRU has the part that comes from its own
  /// outputs in `recurrent_term`; for the other cells both are one view.
  View<T> input_term, recurrent_term;
  View<T> previous;  ///< The outputs of the step before.
  View<T> outputs;
  View<T> kept;        ///< What the way back needs: `kept_size` padded blocks of units.
  View<T> cell_state;  ///< An LSTM's cells or, going back, their error. Updated in place.
  /// Going back: the outputs' error from the layer above, and from the next step. A GRU replaces
  /// the latter by the share that passes straight on to the step before.
  View<const T> from_above;
  View<T> from_later;
};

/// A whole step of one sequence, where setting up its products would take longer than doing them.
template <class T>
struct StreamedCell {
  const T* inputs;
  Index units;
  /// (inputs + 2 + units, gates): the input weights, two biases and the recurrent weights. Each
  /// gate is padded, as a load that straddles two recent stores must wait for them.
  View<const T> weights;
  CellStep<T> step;  ///< Of one row of padded units, whose `outputs` are its `previous` ones.
};

/// A linear layer on one row. All are padded.
template <class T>
struct StreamedReadOut {
  const T* inputs;
  View<const T> weights;  ///< Followed by a row of biases.
  const T* first_column;  ///< Of the weights, as a row.
  View<T> outputs;
};

template <class T>
struct CellKernel {
  Index gates;
  Index kept_size;
  void (*forward)(const CellStep<T>& step);
  /// The errors' padding must be zero, and that of the deltas becomes zero.
  void (*backward)(const CellStep<T>& step);
  /// Finds the net inputs, summed in the order of a `Product`'s first panel, and goes `forward`.
  void (*stream)(const StreamedCell<T>& cell);
};

template <class T>
struct CellKernels {
  CellKernel<T> cells[3];  ///< By `Cell`.
  /// Sums in the order of a `Product` too.
  void (*read_out)(const StreamedReadOut<T>& layer);

  template <Isa>
  static CellKernels build();
};

}  // namespace ncfast
