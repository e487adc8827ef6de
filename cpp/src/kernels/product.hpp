// The matrix product, with element-wise work done on each tile while it is hot.
#pragma once

#include <ncfast/activation.hpp>
#include <ncfast/view.hpp>

#include "kernels/dispatch.hpp"

namespace ncfast {

/// The left factor. Its elements are broadcast one at a time, so it may have any layout.
template <class T>
struct Strided {
  const T* data = nullptr;
  Index row_step = 0;
  Index col_step = 0;

  constexpr Strided() = default;
  constexpr Strided(const T* first, Index down, Index across)
      : data(first), row_step(down), col_step(across) {}
  constexpr Strided(View<const T> view) : Strided(view.data, view.stride, 1) {}
  constexpr Strided(View<T> view) : Strided(view.data, view.stride, 1) {}
};

template <class T>
constexpr Strided<std::remove_const_t<T>> transposed(View<T> view) {
  return {view.data, 1, view.stride};
}

/// A matrix of ones: as a left factor, it sums the rows of the right one.
template <class T>
Strided<T> ones() {
  static constexpr T one = 1;
  return {&one, 0, 0};
}

/// One step of a minibatch solver. The gradient it follows is `scale * summed + decay * weight`.
template <class T>
struct UpdateRule {
  bool adam = false;
  bool nesterov = false;
  T scale = 1, decay = 0, rate = 0;
  T momentum = 0;  ///< Adam's beta_1.
  T beta_2 = 0, epsilon = 0;
  /// The velocity or first moment of a weight lies this far after it, the second twice as far.
  Index moment_offset = 0;
};

enum class Epilogue {
  none,
  activate,     ///< c = f(c)
  times_slope,  ///< c *= f', worked out from the units' outputs in `aux`.
  times_aux,    ///< c *= aux
  update        ///< The product is a gradient, and `c` holds the weights that `rule` moves.
};

/// c = epilogue(addend + scale * a b), where `b`, `c`, `addend` and `aux` are padded.
/// Whole lines of `c` are written. A row's result does not depend on the other rows in the call,
/// except that a lone row times a transposed `b` rounds differently.
template <class T>
struct Product {
  Strided<T> a;     ///< (c.rows, depth)
  View<const T> b;  ///< (depth, c.cols), or (c.cols, depth) if `b_transposed`.
  View<T> c;
  bool b_transposed = false;
  /// Only the upper triangle is wanted; entries below the diagonal may or may not be written.
  bool upper = false;
  T scale = 1;
  const T* addend = nullptr;
  Index addend_stride = 0;
  Epilogue epilogue = Epilogue::none;
  Activation activation = Activation::identity;
  View<const T> aux;
  const UpdateRule<T>* rule = nullptr;

  constexpr Product(Strided<T> left, View<const T> right, View<T> result)
      : a(left), b(right), c(result) {}

  // Chain these, as in Product<T>(x, w, y).plus_row(bias).activate(f).run().
  Product& transpose_b() {
    b_transposed = true;
    return *this;
  }
  Product& upper_only() {
    upper = true;
    return *this;
  }
  Product& times(T factor) {
    scale = factor;
    return *this;
  }
  Product& plus_row(const T* row) {
    addend = row;
    addend_stride = 0;
    return *this;
  }
  Product& plus(View<const T> matrix) {
    addend = matrix.data;
    addend_stride = matrix.stride;
    return *this;
  }
  Product& accumulate() { return plus(c); }
  Product& activate(Activation f) {
    epilogue = Epilogue::activate;
    activation = f;
    return *this;
  }
  Product& times_slope(Activation f, View<const T> outputs) {
    epilogue = Epilogue::times_slope;
    activation = f;
    aux = outputs;
    return *this;
  }
  Product& times_each(View<const T> factors) {
    epilogue = Epilogue::times_aux;
    aux = factors;
    return *this;
  }
  Product& update(const UpdateRule<T>& how) {
    epilogue = Epilogue::update;
    rule = &how;
    return *this;
  }

  /// On this thread. Only its first large product allocates, 128 KB for packing.
  void run() const;
};

template <class T>
struct ProductKernels {
  void (*multiply)(const Product<T>& product);
  /// Moves padded `weights` by a gradient of the same shape.
  void (*update)(const UpdateRule<T>& rule, View<const T> gradient, View<T> weights);
  /// Writes the transpose of `from` to `to`, with zeros in its padding. Both are padded.
  void (*transpose)(View<const T> from, View<T> to);
  /// Runs independent multiply-adds on registers alone, and returns the operations done.
  double (*exercise)(Index rounds);

  template <Isa>
  static ProductKernels build();
};

template <class T>
void Product<T>::run() const {
  kernels<ProductKernels<T>>().multiply(*this);
}

}  // namespace ncfast
