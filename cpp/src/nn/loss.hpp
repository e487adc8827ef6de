// The one loss of all networks: output units with a built-in error function, or with the user's.
#pragma once

#include <ncfast/custom_views.hpp>
#include <ncfast/workspace.hpp>

#include "kernels/units.hpp"

namespace ncfast {

template <class T>
struct OutputLoss {
  Criterion criterion;
  const LossFunctions<T>* custom = nullptr;  ///< Takes the place of `criterion.loss`.

  /// Given the output units' net inputs, writes each row's loss and replaces `net` by the deltas,
  /// both times the row's weight. `weights` may be null.
  void operator()(View<T> net, View<const T> targets, const T* weights, T* losses) const {
    if (custom) return apply_custom(net, targets, weights, losses);
    kernels<UnitKernels<T>>().loss_and_deltas(criterion, net, targets, weights, losses);
  }

  /// The same, and gives the sum of the losses.
  double sum(View<T> net, View<const T> targets, const T* weights, Workspace& scratch,
             double earlier = 0) const;

 private:
  void apply_custom(View<T> net, View<const T> targets, const T* weights, T* losses) const;
};

/// Throws unless the loss is defined for these output units.
void require_defined(Loss loss, Activation output);

extern template struct OutputLoss<float>;
extern template struct OutputLoss<double>;

}  // namespace ncfast
