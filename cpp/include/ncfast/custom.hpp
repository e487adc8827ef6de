// Layers and losses of your own, written on Eigen maps of one block of rows.
#pragma once

#include <Eigen/Core>
#include <ncfast/array.hpp>
#include <ncfast/custom_views.hpp>
#include <stdexcept>
#include <type_traits>

namespace ncfast {

/// A block of rows, or a matrix of weights, in the library's memory. `T` may be const.
template <class T>
using BlockMap =
    Eigen::Map<std::conditional_t<std::is_const_v<T>, const RowMajorMatrix<std::remove_const_t<T>>,
                                  RowMajorMatrix<std::remove_const_t<T>>>,
               Eigen::Unaligned, Eigen::OuterStride<>>;

template <class T>
BlockMap<T> as_eigen(View<T> view) {
  return {view.data, view.rows, view.cols, Eigen::OuterStride<>(view.stride)};
}

/// A layer for a `Sequential<T>`. Each row of `x` (rows, inputs) gives one of `y` (rows, outputs)
/// on its own; `dy` and `dx` are the loss's derivatives by them. Several threads call one layer at
/// once. Override `shape` too, if the layer has weights or changes the width.
template <class T>
class CustomLayer : public LayerFunctions<T> {
 public:
  using In = BlockMap<const T>;
  using Out = BlockMap<T>;

  virtual void forward(In weights, In x, Out y) const = 0;
  virtual void backward(In weights, In x, In dy, Out dx) const = 0;
  /// Adds the derivative by the weights, summed over the rows, to `gradient`.
  virtual void add_gradient(In /*weights*/, In /*x*/, In /*dy*/, Out /*gradient*/) const {
    throw std::invalid_argument("a layer with weights must override add_gradient");
  }
  /// May change the starting weights, which come as small random numbers from the fit's seed.
  virtual void initialise(Out /*weights*/) const {}

 private:
  using InView = View<const T>;

  void initialise_views(View<T> weights) const final { initialise(as_eigen(weights)); }
  void forward_views(InView weights, InView x, View<T> y) const final {
    forward(as_eigen(weights), as_eigen(x), as_eigen(y));
  }
  void backward_views(InView weights, InView x, InView dy, View<T> dx) const final {
    backward(as_eigen(weights), as_eigen(x), as_eigen(dy), as_eigen(dx));
  }
  void add_gradient_views(InView weights, InView x, InView dy, View<T> gradient) const final {
    add_gradient(as_eigen(weights), as_eigen(x), as_eigen(dy), as_eigen(gradient));
  }
};

/// A loss for `fit`. Several threads call it at once.
template <class T>
class CustomLoss : public LossFunctions<T> {
 public:
  using In = BlockMap<const T>;
  using Out = BlockMap<T>;
  using Losses = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>>;

  /// Writes each row's loss, and its derivative by the network's outputs `y` (rows, outputs). The
  /// `targets` are as they were given, with any number of columns.
  virtual void evaluate(In y, In targets, Losses losses, Out dy) const = 0;

 private:
  void evaluate_views(View<const T> y, View<const T> targets, T* losses, View<T> dy) const final {
    evaluate(as_eigen(y), as_eigen(targets), Losses(losses, y.rows), as_eigen(dy));
  }
};

}  // namespace ncfast
