#include "models/common/held_out_loss.hpp"

#include <algorithm>
#include <cmath>

#include "data/classes.hpp"
#include "data/distribution.hpp"
#include "data/wild_targets.hpp"

namespace ncfast {
namespace {

// So that one mislabelled row cannot decide a comparison.
constexpr double least_probability = 1e-6;

double surprise(double probability) { return -std::log(std::max(probability, least_probability)); }

}  // namespace

void HeldOutLoss::adapt_to(const Dataset& data) {
  classifies_ = data.classes.size() > 0;
  if (classifies_ && !data.classes.multilabel) {
    constant_ = class_weights(data);
    for (double& share : constant_) share /= data.samples.total_weight();
    return;
  }
  const Moments bulk = bulk_moments(data);
  deviations_ = bulk.standardizing().scale();
  const bool robust = kind_ == Kind::huber || !lone_wild_targets(data).empty();
  constant_ = robust ? bulk.mean : measure(data.y, data.samples, Missing::refuse, "y").mean;
  for (Index j = 0; j < data.y.cols && kind_ == Kind::quantile; ++j)
    constant_[j] = Distribution(data.y, data.samples, j).quantile(parameter_);
}

std::string HeldOutLoss::name() const {
  constexpr const char* names[] = {"squared error", "Huber loss", "Poisson deviance",
                                   "pinball loss"};
  return classifies_ ? "log loss" : names[int(kind_)];
}

double HeldOutLoss::operator()(const double* answer, const Dataset& data, Index row) const {
  if (classifies_ && !data.classes.multilabel) return surprise(answer[data.code(row)]);
  const Index targets = data.y.cols;
  double sum = 0;
  for (Index j = 0; j < targets; ++j) {
    const double y = data.y.at(row, j), error = y - answer[j];
    const double unit = targets > 1 ? deviations_[j] : 1;
    if (classifies_) {
      sum += surprise(y == 1 ? answer[j] : 1 - answer[j]);
    } else if (kind_ == Kind::poisson) {
      const double mean = std::max(answer[j], 1e-9 * deviations_[j]);
      sum += 2 * ((y > 0 ? y * std::log(y / mean) : 0) - y + mean) / unit;
    } else if (kind_ == Kind::quantile) {
      sum += std::max(parameter_ * error, (parameter_ - 1) * error) / unit;
    } else {
      const double corner = kind_ == Kind::huber ? parameter_ * deviations_[j] : HUGE_VAL;
      const double pull = std::clamp(error, -corner, corner);
      sum += pull * (2 * error - pull) / (unit * unit);
    }
  }
  return sum / double(targets);
}

}  // namespace ncfast
