// Deltas from which one backward pass yields one row of a Jacobian.
#pragma once

#include <cmath>
#include <ncfast/workspace.hpp>

#include "base/buffer.hpp"
#include "kernels/units.hpp"

namespace ncfast {

template <class T>
class OutputSlopes {
 public:
  /// Keeps its own copy of what it needs from the output layer's net inputs.
  OutputSlopes(Activation output, View<const T> net, Workspace& scratch)
      : softmax_(output == Activation::softmax),
        values_(scratch.matrix<T>(net.rows, net.cols)),
        slopes_(softmax_ ? values_ : scratch.matrix<T>(net.rows, net.cols)) {
    clear(values_);
    copy(net, values_);
    if (softmax_)
      kernels<UnitKernels<T>>().activate(output, values_);
    else
      kernels<UnitKernels<T>>().activate_with_slopes(output, values_, slopes_);
  }

  View<const T> outputs() const { return values_; }

  /// Turns derivatives by the outputs into those by the net inputs.
  void errors_to_deltas(View<T> errors) const {
    for (Index i = 0; i < errors.rows; ++i) {
      T shared = 0;  // A softmax's outputs also pull on each other.
      for (Index j = 0; softmax_ && j < errors.cols; ++j) shared += errors(i, j) * values_(i, j);
      for (Index j = 0; j < errors.cols; ++j)
        errors(i, j) = slopes_(i, j) * (errors(i, j) - shared);
    }
  }

  /// The derivative of output `k` by the net inputs.
  void derivative(Index k, View<T> deltas) const { fill(k, false, nullptr, deltas); }

  /// Row `k` of a square root of the loss's Gauss-Newton curvature by the net inputs, for rows of
  /// the given weights (null for ones). For Huber's loss that is the squared error's, which bounds
  /// it.
  void curvature_root(Loss loss, Index k, const T* weights, View<T> deltas) const {
    fill(k, loss == Loss::log_loss || loss == Loss::poisson, weights, deltas);
  }

 private:
  // For a likelihood the curvature is the slope itself, and for squares it is the slope squared.
  void fill(Index k, bool likelihood, const T* weights, View<T> deltas) const {
    clear(deltas);
    for (Index i = 0; i < deltas.rows; ++i) {
      T size = likelihood ? std::sqrt(slopes_(i, k)) : slopes_(i, k);
      if (weights) size *= std::sqrt(weights[i]);
      if (softmax_)
        for (Index j = 0; j < deltas.cols; ++j) deltas(i, j) = -size * values_(i, j);
      deltas(i, k) += size;
    }
  }

  bool softmax_;
  View<T> values_, slopes_;
};

}  // namespace ncfast
