// An objective's gradient against central differences.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "train/objective.hpp"

namespace ncfast {

/// The step at which a central difference errs equally by rounding and by curvature.
inline double difference_step(double weight, double epsilon) {
  return std::cbrt(epsilon) * std::max(1.0, std::abs(weight));
}

/// The largest |gradient - differences| / |differences| of any matrix of weights; NaN if either is
/// not finite. `epsilon` is the objective's relative rounding error.
template <class T>
double gradient_error(const Objective<T>& objective, Buffer<T> parameters, double epsilon) {
  // Rounding swamps the differences of a matrix with less than this share of the whole gradient.
  constexpr double least_share = 0.01;
  const Buffer<double> sums = objective.sum_all(parameters.data(), true);
  double whole = 0, worst = 0;
  for (Index k = 0; k < objective.layout().size(); ++k) whole = std::hypot(whole, sums[k]);
  for (const Segment& segment : objective.layout().segments()) {
    double error = 0, size = 0;
    for (Index k = 0; k < segment.rows * segment.cols; ++k) {
      check_interrupt();
      const Index place = segment.offset + k / segment.cols * segment.stride + k % segment.cols;
      const T weight = parameters[place], step = T(difference_step(weight, epsilon));
      const auto loss_at = [&](T value) {
        parameters[place] = value;
        return objective.sum_all(parameters.data(), false).back();
      };
      const double slope = (loss_at(weight + step) - loss_at(weight - step)) / (2.0 * step);
      parameters[place] = weight;
      error = std::hypot(error, sums[place] - slope);
      size = std::hypot(size, slope);
    }
    if (!std::isfinite(error)) return std::nan("");
    if (error > 0) worst = std::max(worst, error / std::max(size, least_share * whole));
  }
  return worst;
}

}  // namespace ncfast
