#include "models/som/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "data/bounded_sample.hpp"
#include "data/distribution.hpp"
#include "data/encoder_plan.hpp"
#include "data/inputs.hpp"
#include "models/som/plan.hpp"

namespace ncfast {
namespace {

// A feature of no weight is shrunk until it cannot count, so that units still learn its mean.
constexpr double least_feature_weight = 1e-20;

// Of the columns that vary, in order. A flag counts as half its step, however rare it is.
std::vector<double> spreads_of(const Moments& moments) {
  std::vector<double> spreads;
  for (Index j = 0; j < length(moments.mean); ++j)
    if (moments.varies(j))
      spreads.push_back(moments.two_valued(j) ? (moments.high[j] - moments.low[j]) / 2
                                              : std::sqrt(moments.variance[j]));
  return spreads;
}

// A column that has wild cells gets the variance of its bulk, or they would shrink it to nothing.
Moments without_wild_cells(Moments moments, const Dataset& data) {
  constexpr double deviations_in_bulk = 2.56;
  Random fixed;
  std::optional<Dataset> sample;
  for (Index j = 0; j < data.x.cols; ++j) {
    if (!looks_irregular(moments, j)) continue;
    check_interrupt();
    if (!sample) sample = bounded_sample(data, most_quantile_rows, fixed);
    const Distribution values(sample->x, sample->samples, j);
    const Clip bulk = values.bulk(moments.low[j], moments.high[j], false);
    if (!bulk.bounded()) continue;
    moments.mean[j] = values.quantile(0.5);
    moments.variance[j] =
        std::min(moments.variance[j], std::pow(bulk.margin / deviations_in_bulk, 2));
  }
  return moments;
}

// The factor on each raw column's squared differences. A layer's columns together get the variance
// of a mean layer.
std::vector<double> column_weights(const SomOptions& options, const Encoder& encoder,
                                   const Moments& moments, const Scaling& scaling) {
  const Index features = encoder.n_features();
  const std::vector<Index> sizes = options.layers.value_or(std::vector<Index>(features, 1));
  const Index covered = std::accumulate(sizes.begin(), sizes.end(), Index{0});
  require(covered == features, "the sizes in layers sum to ", covered, ", but X has ", features,
          " features");
  const auto given = options.feature_weights.value_or(std::vector<double>(sizes.size(), 1.0));
  require(given.size() == sizes.size(), "feature_weights has ", given.size(),
          " values, but there are ", sizes.size(), options.layers ? " layers" : " features");
  const double heaviest = *std::max_element(given.begin(), given.end());
  require(heaviest > 0, "feature_weights must not all be zero");

  const auto variance_of = [&](Index first, Index end) {
    double sum = 0;
    for (Index k = encoder.start(first); k < encoder.start(end); ++k)
      if (moments.varies(k)) sum += moments.variance[k] * std::pow(scaling.inverse_scale()[k], 2);
    return sum;
  };
  const double usual = variance_of(0, features) / double(sizes.size());
  std::vector<double> weights;
  for (Index layer = 0; layer < length(sizes); ++layer) {
    const double own = variance_of(length(weights), length(weights) + sizes[layer]);
    const double evening = options.layers && own > 0 ? usual / own : 1;
    weights.insert(weights.end(), sizes[layer],
                   evening * std::max(given[layer], least_feature_weight * heaviest));
  }
  return weights;
}

}  // namespace

InputPolicy map_inputs(const SomOptions& options) {
  const bool about_origin = options.metric == Metric::dot || options.metric == Metric::cosine;
  InputPolicy policy;
  policy.missing = Missing::allow;
  policy.categories = policy.follows = true;
  policy.scale = options.standardize.value_or(false);
  policy.center = policy.scale || !about_origin;
  return policy;
}

Scaling map_scaling(const SomOptions& options, const Dataset& data) {
  const Encoder& encoder = *data.inputs->encoder;
  Moments moments = data.inputs->seen.adopted();
  Scaling scaling = data.scaling();
  InputPolicy policy = map_inputs(options);
  if (!options.standardize && policy.center && differ_in_units(spreads_of(moments))) {
    // The later calls of a stream are measured within their bulk already.
    if (!data.inputs->moved) moments = without_wild_cells(std::move(moments), data);
    policy.scale = true;
    scaling =
        input_scaling(Encoder(std::max(encoder.encoding(), Encoding::robust), encoder.columns()),
                      moments, policy);
  }
  if (!options.feature_weights && !options.layers) return scaling;
  const std::vector<double> weights = column_weights(options, encoder, moments, scaling);
  std::vector<double> scale = scaling.scale();
  for (Index k = 0; k < length(scale); ++k) scale[k] /= std::sqrt(weights[encoder.feature_of(k)]);
  return {scaling.mean(), std::move(scale)};
}

Dataset with_scaling(Dataset data, Scaling scaling) {
  const auto inputs = std::make_shared<Inputs>(*data.inputs);
  inputs->scaling = std::move(scaling);
  data.inputs = inputs;
  return data;
}

}  // namespace ncfast
