// One block of rows on its way through the experts and the gate, and back.
#pragma once

#include "kernels/experts.hpp"
#include "models/experts/state.hpp"

namespace ncfast {

/// Lives in scratch memory, with samples along the rows of its views. Linear networks are computed
/// in that layout; the outputs of the others are transposed into it.
template <class T>
struct ExpertsBlock {
  /// Runs the networks on `rows` of `data`, and weighs the experts by its targets.
  ExpertsBlock(const ExpertsState<T>& state, const T* parameters, const Dataset& data,
               Selection rows, const Scaling& input, Purpose purpose, Workspace& scratch,
               bool validation = false);

  /// The weighted sum of -log p(y | x), in scaled units.
  double loss() const;
  /// Adds that sum's gradient. The purpose must be training.
  void add_gradient(T* gradient, Workspace& scratch) const;

  const ExpertsState<T>& state;
  const T* parameters;
  View<T> inputs;    ///< (features + 1, samples), with ones last.
  Trace<T>* traces;  ///< Set only for networks with hidden layers.
  Inference<T> inference;
};

extern template struct ExpertsBlock<float>;
extern template struct ExpertsBlock<double>;

}  // namespace ncfast
