#include "train/precision.hpp"

#include <cmath>

#include "data/inputs.hpp"

namespace ncfast {
namespace {

// Adam squares the product of an input, an error and a weight, and float ends at 1e38.
constexpr double float_reach = 1e5;
// A column this many deviations from zero still has four digits for its spread.
constexpr double farthest_float_origin = 1e3;
// Fewer rows gain no time, and keep a weight equal to a repeated row to all its digits.
constexpr double least_float_rows = 100;

bool suits_float(const Moments& moments, const Scaling& scaling) {
  for (Index j = 0; j < scaling.size(); ++j) {
    const auto size = [&](const std::vector<double>& raw) {
      return std::abs(scaling.apply(raw[j], j));
    };
    const double deviation = std::sqrt(moments.variance[j]) * scaling.inverse_scale()[j];
    if (moments.weight[j] > 0 && std::max(size(moments.low), size(moments.high)) > float_reach)
      return false;
    if (moments.varies(j) &&
        deviation < std::max(1 / float_reach, size(moments.mean) / farthest_float_origin))
      return false;
  }
  return true;
}

bool targets_suit_float(const Dataset& data, const Scaling& targets, const char* name) {
  const double weight = data.samples.total_weight() / double(data.samples.size());
  return weight < float_reach && weight > 1 / float_reach &&
         (data.classes.size() > 0 ||
          suits_float(measure(data.y, data.samples, Missing::refuse, name), targets));
}

}  // namespace

bool trains_in_float(const CommonOptions& options, Solver solver, const FitRows& rows,
                     const Scaling& targets) {
  const Dataset &training = rows.training, &held_out = rows.validation;
  const Scaling& input = training.scaling();
  if (!options.mixed_precision || !uses_minibatches(solver) ||
      training.samples.count() < least_float_rows ||
      !suits_float(training.inputs->moments, input) || !targets_suit_float(training, targets, "y"))
    return false;
  return !rows.validates() ||
         (suits_float(measure(held_out.x, held_out.samples, Missing::refuse, "X_val"), input) &&
          targets_suit_float(held_out, targets, "y_val"));
}

}  // namespace ncfast
