// A dense layer on sparse rows: its work is in proportion to their cells that are not zero.
#pragma once

#include "kernels/sparse.hpp"
#include "nn/layer.hpp"

namespace ncfast {

/// The inputs of a first layer, for a block of rows.
template <class T>
struct SparseInput {
  SparseView<T> x;
  /// If set, steps are lazy: they move only the weights of inputs that the batch has, and leave the
  /// solver's moments of the others as they are. For each input, the share of rows that have it.
  const double* filled_shares = nullptr;

  // These are `RowLayer`'s steps, for a `DenseLayer`.
  void activate(const RowLayer<T>& layer, const T* parameters, View<T> y, View<T> slopes) const;
  void add_gradient(const RowLayer<T>& layer, View<T> deltas, T* gradient) const;
  void descend(const RowLayer<T>& layer, View<T> deltas, const Step<T>& step, T* parameters,
               Index part, Index parts) const;
};

extern template struct SparseInput<float>;
extern template struct SparseInput<double>;

}  // namespace ncfast
