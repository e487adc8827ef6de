// How the compiled library calls a layer or a loss of your own. No Eigen type may cross into it, so
// custom.hpp adapts these views to Eigen maps on your side.
#pragma once

#include <ncfast/view.hpp>

namespace ncfast {

/// What a layer makes of a number of inputs.
struct LayerShape {
  Index outputs = 0;
  Index weight_rows = 0;  ///< All its weights are one matrix, which may be empty.
  Index weight_cols = 0;
  bool decays = true;  ///< Whether `alpha` applies to them.
};

/// See `CustomLayer`.
template <class T>
class LayerFunctions {
 public:
  virtual ~LayerFunctions() = default;

  /// By default as many outputs as inputs, and no weights.
  virtual LayerShape shape(Index inputs) const { return {inputs}; }
  virtual void initialise_views(View<T> weights) const = 0;
  virtual void forward_views(View<const T> weights, View<const T> x, View<T> y) const = 0;
  virtual void backward_views(View<const T> weights, View<const T> x, View<const T> dy,
                              View<T> dx) const = 0;
  virtual void add_gradient_views(View<const T> weights, View<const T> x, View<const T> dy,
                                  View<T> gradient) const = 0;
};

/// See `CustomLoss`.
template <class T>
class LossFunctions {
 public:
  virtual ~LossFunctions() = default;

  virtual void evaluate_views(View<const T> y, View<const T> targets, T* losses,
                              View<T> dy) const = 0;
};

}  // namespace ncfast
