#include "models/common/temperature.hpp"

#include <algorithm>
#include <cmath>

namespace ncfast {
namespace {

constexpr double prior_deviation = 0.25;  // Of the temperature's logarithm.
constexpr double resolved_probability = 1e-9;

// Replaces the logarithms in one row by the probabilities at `sharpness`, 1 / temperature.
void sharpen(const double* logs, Index count, double sharpness, double* out) {
  double sum = 0;
  for (Index j = 0; j < count; ++j) sum += out[j] = std::exp(sharpness * logs[j]);
  for (Index j = 0; j < count; ++j) out[j] /= sum;
}

}  // namespace

// Each label of a multi-label row is a choice between two classes.
double fit_temperature(View<double> probabilities, const Dataset& held_out) {
  const Samples& samples = held_out.samples;
  const bool multilabel = held_out.classes.multilabel;
  const Index labels = multilabel ? probabilities.cols : 1,
              count = multilabel ? 2 : probabilities.cols;
  Array<double> logs(samples.size() * labels, count), tempered(1, count);
  std::vector<int> truths;
  double squared_weights = 0;
  for (Index i = 0; i < samples.size(); ++i) {
    const Index row = samples.rows()[i];
    squared_weights += std::pow(samples.weight(row) / samples.total_weight(), 2);
    for (Index label = 0; label < labels; ++label) {
      truths.push_back(multilabel ? int(held_out.y.at(row, label)) : held_out.code(row));
      for (Index j = 0; j < count; ++j) {
        const double p = !multilabel ? probabilities(i, j)
                         : j         ? probabilities(i, label)
                                     : 1 - probabilities(i, label);
        logs(i * labels + label, j) = std::log(std::max(p, resolved_probability));
      }
    }
  }

  // Newton's method; the log loss is convex in the sharpness, and the prior nearly so.
  double sharpness = 1;
  const double prior = squared_weights / (prior_deviation * prior_deviation);
  for (int step = 0; step < 6; ++step) {
    double slope = prior * std::log(sharpness) / sharpness,
           curvature = prior / (sharpness * sharpness);
    for (Index k = 0; k < logs.rows(); ++k) {
      sharpen(&logs(k, 0), count, sharpness, tempered.data());
      double mean = 0, squares = 0;
      for (Index j = 0; j < count; ++j) {
        mean += tempered[j] * logs(k, j);
        squares += tempered[j] * logs(k, j) * logs(k, j);
      }
      const double share = samples.weight(samples.rows()[k / labels]) / samples.total_weight();
      slope += share * (mean - logs(k, truths[k]));
      curvature += share * (squares - mean * mean);
    }
    sharpness = std::clamp(sharpness - slope / curvature, sharpness / 2, sharpness * 2);
  }

  for (Index k = 0; k < logs.rows(); ++k) {
    sharpen(&logs(k, 0), count, sharpness, tempered.data());
    if (multilabel)
      probabilities(k / labels, k % labels) = tempered[1];
    else
      std::copy_n(tempered.data(), count, probabilities.row(k));
  }
  return 1 / sharpness;
}

}  // namespace ncfast
