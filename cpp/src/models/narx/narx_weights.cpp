#include "models/narx/narx_weights.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "models/narx/plan.hpp"

namespace ncfast {
namespace {

Scaling inverse_of(const Scaling& scaling) {
  std::vector<double> mean(scaling.size());
  for (Index j = 0; j < scaling.size(); ++j) mean[j] = scaling.apply(0, j);
  return Scaling(mean, scaling.inverse_scale());
}

// Makes a network that takes and gives scaled values take and give raw ones.
void absorb(const Scaling& inputs, const Scaling& outputs, Index depth, NarxWeights& weights) {
  const auto take_raw = [&](Array<double>& matrix, Array<double>& biases) {
    map(matrix) = map(inputs.inverse_scale()).asDiagonal() * map(matrix);
    map(biases) -= map(inputs.mean()).transpose().lazyProduct(map(matrix));
  };
  const auto give_raw = [&](Array<double>& matrix) {
    map(matrix) = map(matrix) * map(outputs.scale()).asDiagonal();
  };
  Array<double>& last_biases = weights.at(join("biases_", depth - 1));
  take_raw(weights.at("weights_0"), weights.at("biases_0"));
  if (depth > 1) {
    take_raw(weights.at("linear_weights"), last_biases);
    give_raw(weights.at("linear_weights"));
  }
  give_raw(weights.at(join("weights_", depth - 1)));
  give_raw(last_biases);
  map(last_biases) += map(outputs.mean()).transpose();
}

Index find_input(const DelayLines& delays, Index lag, Index channel) {
  Index j = 0;
  while (delays.lag(j) != lag || delays.channel(j) != channel) ++j;
  return j;
}

}  // namespace

NetworkScaling network_scaling(const NarxStructure& structure, const DelayLines& delays,
                               const Scaling& channels) {
  std::vector<double> mean = channels.mean(), scale = channels.scale();
  const bool by_window = structure.series_scaling == SeriesScaling::each;
  for (Index k = 0; k < structure.n_series && !delays.plain(); ++k) {
    mean[k] = 0;
    scale[k] = by_window ? 1 : scale[k] * delays.change_scale()[k];
  }
  std::vector<double> input_mean, input_scale;
  for (Index j = 0; j < delays.size(); ++j) {
    input_mean.push_back(mean[delays.channel(j)]);
    input_scale.push_back(scale[delays.channel(j)]);
  }
  return {Scaling(input_mean, input_scale),
          scaling_of(Scaling(mean, scale), {0, structure.n_series})};
}

template <class T>
NarxWeights raw_weights(const NarxState<T>& state, const Scaling& channels) {
  const Layout<T>& layout = state.parameters.layout;
  NarxWeights weights;
  for (Index i = 0; i < length(layout.names()); ++i)
    weights[layout.names()[i]] = Array<double>(state.parameters[layout.segments()[i]]);
  const NetworkScaling scaling = network_scaling(state.structure, state.delays, channels);
  absorb(scaling.inputs, scaling.outputs, state.network.depth(), weights);
  return weights;
}

template <class T>
void set_raw_weights(NarxState<T>& state, const Scaling& channels, NarxWeights weights) {
  const NetworkScaling scaling = network_scaling(state.structure, state.delays, channels);
  absorb(inverse_of(scaling.inputs), inverse_of(scaling.outputs), state.network.depth(), weights);
  const Layout<T>& layout = state.parameters.layout;
  for (Index i = 0; i < length(layout.names()); ++i)
    copy(weights.at(layout.names()[i]).view(), state.parameters[layout.segments()[i]]);
  state.parameters.reset_moments();
}

bool can_average(const NarxStructure& a, const NarxStructure& b) {
  return a.differences == b.differences && a.series_scaling == b.series_scaling &&
         (a.series_scaling == SeriesScaling::shared || a.series_reach() == b.series_reach());
}

template <class T>
NarxState<T> average(const std::vector<const NarxState<T>*>& members, const Scaling& channels) {
  const NarxState<T>& first = *members.front();
  NarxStructure shape = first.structure;
  const auto unite = [](std::vector<Index>& all, const std::vector<Index>& more) {
    all.insert(all.end(), more.begin(), more.end());
    all = list_lags(all);
  };
  Index units = 0;
  for (const NarxState<T>* member : members) {
    unite(shape.lags, member->structure.lags);
    unite(shape.exog_lags, member->structure.exog_lags);
    unite(shape.seasons, member->structure.seasons);
    if (member->has_hidden()) units += member->structure.hidden_layer_sizes[0];
  }
  shape.hidden_layer_sizes.assign(units > 0, units);
  NarxState<T> mean(shape, DelayLines(shape, first.delays.change_scale()), 0);
  mean.parameters.choices = first.parameters.choices;
  mean.parameters.random = first.parameters.random;

  const auto linear_path = [](auto& weights) -> auto& {
    return weights.at(weights.size() > 2 ? "linear_weights" : "weights_0");
  };
  const auto intercept = [](auto& weights) -> auto& {
    return weights.at(weights.size() > 2 ? "biases_1" : "biases_0");
  };
  NarxWeights all = raw_weights(mean, channels);
  map(intercept(all)).setZero();
  const double share = 1 / double(members.size());
  Index placed = 0;
  for (const NarxState<T>* member : members) {
    const NarxWeights own = raw_weights(*member, channels);
    const Index hidden = member->has_hidden() ? member->structure.hidden_layer_sizes[0] : 0;
    map(intercept(all)) += share * map(intercept(own));
    for (Index j = 0; j < member->delays.size(); ++j) {
      const Index input = find_input(mean.delays, member->delays.lag(j), member->delays.channel(j));
      map(linear_path(all)).row(input) += share * map(linear_path(own)).row(j);
      if (hidden > 0)
        map(all["weights_0"]).row(input).segment(placed, hidden) = map(own.at("weights_0")).row(j);
    }
    if (hidden == 0) continue;
    map(all["biases_0"]).middleCols(placed, hidden) = map(own.at("biases_0"));
    map(all["weights_1"]).middleRows(placed, hidden) = share * map(own.at("weights_1"));
    placed += hidden;
  }
  set_raw_weights(mean, channels, std::move(all));
  return mean;
}

#define NCFAST_NARX_WEIGHTS(T)                                               \
  template NarxWeights raw_weights(const NarxState<T>&, const Scaling&);     \
  template void set_raw_weights(NarxState<T>&, const Scaling&, NarxWeights); \
  template NarxState<T> average(const std::vector<const NarxState<T>*>&, const Scaling&);
NCFAST_NARX_WEIGHTS(float)
NCFAST_NARX_WEIGHTS(double)

}  // namespace ncfast
