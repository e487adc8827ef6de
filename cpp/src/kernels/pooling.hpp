// Summaries of each unit's outputs over the steps of one sequence.
#pragma once

#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// Step `t` of the sequence is row `starts[t]` of the padded `values`.
template <class T>
struct PooledSteps {
  View<const T> values;
  const Index* starts;
  Index count;
};

/// Each brings up to date a summary with one value for each padded column.
template <class T>
struct PoolingKernels {
  void (*add)(const PooledSteps<T>& steps, double* sums);
  void (*count_positive)(const PooledSteps<T>& steps, double* counts);
  void (*maximise)(const PooledSteps<T>& steps, double* maxima);

  template <Isa>
  static PoolingKernels build();
};

}  // namespace ncfast
