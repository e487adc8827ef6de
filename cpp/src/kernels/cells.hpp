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

template <class T>
struct CellKernel {
  Index gates;
  Index kept_size;
  void (*forward)(const CellStep<T>& step);
  /// The errors' padding must be zero, and that of the deltas becomes zero.
  void (*backward)(const CellStep<T>& step);
};

template <class T>
struct CellKernels {
  CellKernel<T> cells[3];  ///< By `Cell`.

  template <Isa>
  static CellKernels build();
};

}  // namespace ncfast
