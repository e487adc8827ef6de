// The row-by-row learning rules of single layers, and the class sums of Fisher's discriminant.
#pragma once

#include <ncfast/activation.hpp>
#include <ncfast/view.hpp>

#include "kernels/sparse.hpp"

namespace ncfast {

enum class Rule {
  perceptron_ovr,  ///< A single unit stands for the second of two classes.
  perceptron_ovo,
  perceptron_argmax,
  delta,  ///< Widrow and Hoff's rule, when the activation is the identity.
  correlation,
  outstar,
  hebb,
  oja,
  sanger,
  wta
};

/// Whether the rule leaves the weights of zero inputs as they are, and has no other use for them.
constexpr bool skips_zeros(Rule rule) { return rule <= Rule::correlation; }

/// The unit that tells the classes `low < high` apart.
[[gnu::always_inline]] constexpr Index pair_unit(Index low, Index high, Index classes) {
  return low * (2 * classes - low - 1) / 2 + high - low - 1;
}

/// A block of rows to learn from, in order. Views are padded with zeros. A bias is the weight of
/// a last input that is always 1.
template <class T>
struct RuleBatch {
  Rule rule = Rule::delta;
  Activation activation = Activation::identity;
  T rate = 0;
  /// If positive, a row's rate is cut so that rate |x|^2 is at most this; for the outstar rule
  /// rate |x|, and for winner-take-all the rate itself.
  T largest_step = 0;

  View<T> weights;  ///< (units, inputs)
  View<const T> x;  ///< (rows, inputs)
  /// If it has rows, it takes the place of `x`, but holds no input for a bias. `weights` and `lag`
  /// are then (inputs, units). Only for the rules that `skips_zeros`, with nothing `penalised`.
  SparseView<T> nonzeros;
  View<const T> targets;
  const T* row_weights = nullptr;  ///< Factors on the rate and the loss; may be null.

  // For perceptrons.
  const int* codes = nullptr;
  Index classes = 0;
  /// After each row the first `penalised` weights of a unit shrink by a share, then by an amount.
  Index penalised = 0;
  T shrink_share = 0, shrink_amount = 0;
  /// If given, collects each change times the number of rows before it, from `rows_before` on.
  View<T> lag;
  Index rows_before = 0;

  T* outputs = nullptr;   ///< Scratch: a value for each unit and each class.
  T* residual = nullptr;  ///< Scratch: a padded row of `weights`.
  /// Memory that the next block will read, fetched while this one is learnt: an address a row.
  const char* const* upcoming = nullptr;
  Index upcoming_bytes = 0;
};

template <class T>
struct LinearKernels {
  /// Applies the rule to each row in turn. Returns the summed loss, each row's before its update.
  double (*learn)(const RuleBatch<T>& batch);
  /// Subtracts from each row the origin of its class, adds it with its weight to the class's
  /// sums, and leaves it times the root of that weight. `weights` may be null.
  void (*center_by_class)(View<T> rows, const int* codes, const T* weights, View<const T> origins,
                          View<T> sums);

  template <Isa>
  static LinearKernels build();
};

}  // namespace ncfast
