// A linear forecaster with many lags and few free numbers, for series too short or too noisy for
// least squares.
//
// The series is taken to be a wandering level, a fading slope, slowly changing seasons and noise,
// with a steady drift: Harvey's structural model. The sizes of these parts give the autocovariance
// of the series' changes, and that gives their best linear predictor. Predictors for a grid of
// sizes are averaged by their likelihood.
#pragma once

#include <ncfast/view.hpp>
#include <vector>

namespace ncfast {

/// Predicts a change from the changes before it.
struct Smoother {
  std::vector<double> weights;  ///< For lags 1, 2 and so on.
  double intercept = 0;
  std::vector<Index> seasons;  ///< Those that the series clearly shows.
  /// The standard deviation of a forecast's error at each step.
  std::vector<double> spread;
};

constexpr Index least_smoother_steps = 4;

/// `series` has at least `least_smoother_steps` known values, and may hold NaN.
Smoother fit_smoother(std::vector<double> series, const std::vector<Index>& seasons);

}  // namespace ncfast
