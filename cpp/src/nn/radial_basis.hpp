// The functions of which an RBF network is a weighted sum: radial units, then monomials.
// Inputs and centres are in scaled units, and all views are padded unless it is said otherwise.
#pragma once

#include <ncfast/array.hpp>
#include <ncfast/rbf_kernel.hpp>
#include <ncfast/workspace.hpp>
#include <vector>

#include "base/buffer.hpp"

namespace ncfast::rbf {

/// The least degree of a polynomial with which interpolation by this kernel is a definite problem.
constexpr Index least_degree(RbfKernel kernel) {
  return kernel == RbfKernel::thin_plate ? 1 : kernel == RbfKernel::multiquadric ? 0 : -1;
}

/// All monomials up to a degree, lowest first.
class Tail {
 public:
  Tail() = default;
  Tail(Index features, Index degree);
  /// The `size()` that a tail would have, which may be huge.
  static double count(Index features, Index degree);

  Index size() const { return length(terms_); }
  /// `out` (rows, size()) need not be padded.
  void evaluate(View<const double> x, View<double> out) const;
  /// Adds to `by_input` the derivative that follows from `by_term`, which is spoilt.
  void backward(View<const double> x, View<const double> terms, View<double> by_term,
                View<double> by_input) const;
  /// (size(), features)
  Array<int> powers(Index features) const;

 private:
  /// An earlier term times an input. The first term is 1.
  struct Term {
    Index parent, input;
  };
  std::vector<Term> terms_;
};

/// Unit j has the width `of_center[j] * of_input[k]` along input k.
struct Widths {
  std::vector<double> of_center, of_input;
};

/// Derivatives of a loss by the units' parameters, each (units, features).
struct UnitGradient {
  View<double> centers, log_widths;
};

class Basis {
 public:
  Basis(RbfKernel kernel, Array<double> centers, Widths widths, Tail tail);

  RbfKernel kernel() const { return kernel_; }
  const Array<double>& centers() const { return centers_; }
  const Widths& widths() const { return widths_; }
  const Tail& tail() const { return tail_; }
  Index features() const { return centers_.cols(); }
  Index units() const { return centers_.rows(); }
  Index size() const { return units() + tail_.size(); }
  double work_per_row() const { return double(units()) * (3.0 * double(features()) + 50); }

  Basis widened(double factor) const;
  Basis subset(const std::vector<Index>& units) const;

  /// Fills `out` (rows, part.count) with the responses of some units, which start at a whole line,
  /// and `slopes` as `RadialKernels` does. `x` need not be padded.
  void activations(View<const double> x, Range part, View<double> out, Workspace& scratch,
                   View<double> slopes = {}) const;
  /// Fills the first `size()` columns of `design`.
  void expand(View<const double> x, View<double> design, Workspace& scratch,
              View<double> slopes = {}) const;
  /// The design times `coef` (size(), outputs), in little memory.
  View<double> predict(View<const double> x, View<const double> coef, Workspace& scratch) const;

  // Given the derivatives of a loss by the squared distances, (rows, units):

  View<double> input_gradient(View<const double> x, View<const double> by_distance,
                              Workspace& scratch) const;
  UnitGradient unit_gradient(View<const double> x, View<const double> by_distance,
                             Workspace& scratch) const;

 private:
  /// Divides each input by its width.
  View<double> stretch(View<const double> x, Workspace& scratch) const;

  RbfKernel kernel_;
  Array<double> centers_;
  Widths widths_;
  Tail tail_;
  std::vector<double> metric_;              ///< 1 / of_input
  PaddedMatrix<double> stretched_centers_;  ///< (features, units)
  Buffer<double> sharpness_;
};

/// A block of rows on its way through a network and back, in scratch memory.
class Trace {
 public:
  /// Goes forward.
  Trace(const Basis& basis, View<const double> coef, View<const double> x, Workspace& scratch);

  View<const double> design() const { return design_; }
  View<double> outputs() const { return outputs_; }

  // Given the derivatives of a loss by the outputs, (rows, outputs):

  View<double> input_gradient(View<const double> deltas) const;
  UnitGradient unit_gradient(View<const double> deltas) const;

 private:
  /// The derivatives by each unit's squared distance, and then by each monomial.
  View<double> backward(View<const double> deltas) const;

  const Basis& basis_;
  View<const double> coef_, x_;
  Workspace& scratch_;
  View<double> design_, slopes_, outputs_;
};

}  // namespace ncfast::rbf
