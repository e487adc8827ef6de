// The library's solvers, on any function of an Eigen vector.
#pragma once

#include <functional>
#include <limits>
#include <ncfast/array.hpp>
#include <ncfast/gradient_options.hpp>
#include <ncfast/report.hpp>
#include <stdexcept>
#include <vector>

namespace ncfast {

/// A function as the compiled library calls it.
struct PlainFunction {
  /// Returns the value at `weights`, and writes the gradient.
  std::function<double(const double* weights, double* gradient)> evaluate;
  double epsilon = std::numeric_limits<double>::epsilon();  ///< Its relative rounding error.

  Report minimise(std::vector<double>& weights, const GradientOptions& options) const;
  double check_gradient(const std::vector<double>& weights) const;

  /// Borrows an `objective` of `size` weights.
  template <class Vector, class Objective>
  static PlainFunction of(Objective& objective, Index size) {
    using S = typename Vector::Scalar;
    static_assert(Vector::IsVectorAtCompileTime, "the weights must be an Eigen vector");
    const auto evaluate = [&objective, size](const double* weights, double* gradient) {
      Vector at = Vector::Zero(size), slopes = Vector::Zero(size);
      for (Index i = 0; i < size; ++i) at[i] = S(weights[i]);
      const double value = objective(static_cast<const Vector&>(at), slopes);
      if (slopes.size() != size)
        throw std::invalid_argument("the gradient must have as many values as the weights");
      for (Index i = 0; i < size; ++i) gradient[i] = slopes[i];
      return value;
    };
    return {evaluate, std::numeric_limits<S>::epsilon()};
  }
};

/// Moves `weights` towards a minimum of `objective(weights, gradient)`, which returns its value and
/// writes its gradient. It is called on this thread only. By default the solver is L-BFGS, and
/// there is no decay. `Solver::lm` takes its curvature from differences of the gradient. If the
/// call throws, `weights` are unchanged.
template <class Objective, class Derived>
Report minimise(Objective&& objective, Eigen::DenseBase<Derived>& weights,
                const GradientOptions& options = {}) {
  std::vector<double> values(weights.begin(), weights.end());
  Report report = PlainFunction::of<typename Derived::PlainObject>(objective, weights.size())
                      .minimise(values, options);
  for (Index i = 0; i < weights.size(); ++i) weights[i] = typename Derived::Scalar(values[i]);
  return report;
}

/// How far the gradient of such an objective is from central differences, as a share of it.
template <class Objective, class Derived>
double check_gradient(Objective&& objective, const Eigen::DenseBase<Derived>& weights) {
  return PlainFunction::of<typename Derived::PlainObject>(objective, weights.size())
      .check_gradient({weights.begin(), weights.end()});
}

}  // namespace ncfast
