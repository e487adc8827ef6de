// The regressor, and the distribution that it gives a row's targets: density, quantiles and draws.
#include <cmath>
#include <limits>

#include "data/rows.hpp"
#include "io/fields.hpp"
#include "models/common/answers.hpp"
#include "models/experts/block.hpp"

namespace ncfast {
namespace {

// One target's distribution for one row, in scaled units.
template <class T>
struct Marginal {
  const Trace<T>* traces;
  const Array<double>& noise;
  Index row, target;

  double share(Index k) const { return traces[noise.rows()].output()(row, k); }
  double mean(Index k) const { return traces[k].output()(row, target); }

  // Newton's method inside a bracket, with bisection where that would leave it or crawl. An upper
  // quantile is a lower one of the mirrored mixture, which keeps the digits of its tail.
  double quantile(double level) const {
    const double side = level > 0.5 ? -1 : 1, tail = level > 0.5 ? 1 - level : level;
    const double reach = std::sqrt(-2 * std::log(tail));
    double low = std::numeric_limits<double>::infinity(), high = -low, total = 0;
    for (Index k = 0; k < noise.rows(); ++k) {
      low = std::min(low, side * mean(k) - reach * noise(k, target));
      high = std::max(high, side * mean(k) + noise(k, target));
      total += share(k);
    }
    double y = (low + high) / 2, step = high - low;
    for (int round = 0; round < 200 && std::abs(step) > 1e-13 * (1 + std::abs(y)); ++round) {
      double excess = -tail * total, density = 0;
      for (Index k = 0; k < noise.rows(); ++k) {
        const double z = (y - side * mean(k)) / noise(k, target);
        excess += share(k) * std::erfc(-z * 0.70710678118654752) / 2;
        density += share(k) * std::exp(-z * z / 2) * 0.39894228040143268 / noise(k, target);
      }
      (excess < 0 ? low : high) = y;
      const double newton = -excess / density;
      const bool good =
          y + newton >= low && y + newton <= high && std::abs(newton) < std::abs(step) / 2;
      step = good ? newton : (low + high) / 2 - y;
      y += step;
    }
    return side * y;
  }
};

template <class T>
Array<double> scaled_noise(const ExpertsState<T>& state) {
  Array<double> noise(state.parameters[state.log_noise]);
  for (double& value : noise) value = std::exp(value);
  return noise;
}

}  // namespace

void ExpertsRegressorOptions::describe(Fields& fields) {
  ExpertsOptions::describe(fields);
  fields.automatic("noise_prior", noise_prior, at_least(1e-6).at_most(1e6));
}

template <class T>
void MixtureOfExpertsRegressor<T>::train(const Dataset& data, Start) {
  this->train_experts(this->options, this->options.noise_prior, data);
}

template <class T>
Array<double> MixtureOfExpertsRegressor<T>::noise() const {
  Array<double> noise = scaled_noise(this->state());
  for (Index i = 0; i < noise.size(); ++i)
    noise[i] *= this->state().targets.scale()[i % noise.cols()];
  return noise;
}

template <class T>
Array<T> MixtureOfExpertsRegressor<T>::log_density_encoded(const Table& x, const Table& y) const {
  require(x.cols == this->n_inputs(), "X has ", x.cols, " encoded columns, but needs ",
          this->n_inputs());
  require_targets(y, x.rows, "y");
  require(y.cols == this->n_outputs_, "y has ", y.cols, " columns, but needs ", this->n_outputs_);
  const ExpertsState<T>& experts = this->state();
  double log_scale = 0;
  for (const double scale : experts.targets.scale()) log_scale += std::log(scale);
  const Dataset data{x, y, Samples(x.rows), {}, {}};
  Array<T> out(x.rows);
  answer_rows(*this, x.rows, [&](Range block, Workspace& scratch) {
    const ExpertsBlock<T> inferred(experts, experts.parameters.data(), data, block, this->input_,
                                   Purpose::prediction, scratch);
    const T* losses = inferred.inference.losses.data;
    // NaN only where every expert's squared error overflows.
    for (Index i = 0; i < block.count; ++i)
      out[block.first + i] =
          std::isnan(losses[i]) ? -std::numeric_limits<T>::infinity() : T(-losses[i] - log_scale);
  });
  return out;
}

template <class T>
Array<T> MixtureOfExpertsRegressor<T>::predict_quantiles(const Table& raw,
                                                         const std::vector<double>& levels) const {
  const Table x = this->encoded(raw);
  for (const double level : levels)
    require(level > 0 && level < 1, "q must be above 0 and below 1; got ", level);
  const ExpertsState<T>& experts = this->state();
  const Array<double> noise = scaled_noise(experts);
  Array<T> out = make_result<T>(x.rows, length(levels) * noise.cols());
  const auto solve = [&](Range block, Workspace& scratch) {
    const Trace<T>* traces = experts.respond(x, block, this->input_, scratch);
    for (Index c = 0; c < out.cols(); ++c) {
      check_interrupt();
      const Index j = c % noise.cols();
      for (Index i = 0; i < block.count; ++i)
        out(block.first + i, c) = T(experts.targets.undo(
            Marginal<T>{traces, noise, i, j}.quantile(levels[c / noise.cols()]), j));
    }
  };
  answer_rows(*this, x.rows, this->work_per_row() + 1e4 * double(out.cols() * noise.rows()), solve);
  return out;
}

template <class T>
Array<T> MixtureOfExpertsRegressor<T>::sample(const Table& raw, Index n_samples,
                                              std::optional<std::int64_t> random_state) const {
  const Table x = this->encoded(raw);
  require(n_samples >= 1 && n_samples <= 1 << 30, "n_samples must be from 1 to 2^30; got ",
          n_samples);
  const ExpertsState<T>& experts = this->state();
  const Array<double> noise = scaled_noise(experts);
  Array<T> out = make_result<T>(x.rows, n_samples * noise.cols());
  const std::uint64_t seed = Random::from_seed(random_state).bits();
  const auto draw = [&](Range block, Workspace& scratch) {
    const Trace<T>* traces = experts.respond(x, block, this->input_, scratch);
    for (Index i = 0; i < block.count; ++i) {
      Random random = Random(seed + block.first + i).fork();
      const T* gate = traces[experts.gate()].output().row(i);
      T* drawn = out.view().row(block.first + i);
      for (Index s = 0; s < n_samples; ++s) {
        if (s % 4096 == 4095) check_interrupt();
        Index k = 0;
        for (double left = random.uniform(); k + 1 < noise.rows() && (left -= gate[k]) >= 0;) ++k;
        for (Index j = 0; j < noise.cols(); ++j)
          *drawn++ =
              T(experts.targets.undo(traces[k].output()(i, j) + noise(k, j) * random.normal(), j));
      }
    }
  };
  answer_rows(*this, x.rows, this->work_per_row() + 1e3 * double(out.cols()), draw);
  return out;
}

template class MixtureOfExpertsRegressor<float>;
template class MixtureOfExpertsRegressor<double>;

}  // namespace ncfast
