// The public density model.
#include <algorithm>
#include <cmath>
#include <ncfast/mixture.hpp>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/encoder_plan.hpp"
#include "data/inputs.hpp"
#include "io/word_or_array.hpp"
#include "kernels/product.hpp"
#include "models/common/answers.hpp"
#include "models/mixture/inference.hpp"
#include "models/mixture/stream.hpp"

namespace ncfast {
namespace {

// The moments of each feature under a mixture in the user's units.
Moments moments_of(const Gaussians& g) {
  Moments all;
  for (Index k = 0; k < g.size(); ++k) {
    if (g.weights[k] == 0) continue;
    Moments one{std::vector<double>(g.features(), g.weights[k]), {}, {}, 0};
    for (Index j = 0; j < g.features(); ++j) {
      one.mean.push_back(g.means(k, j));
      one.variance.push_back(g.variance(k, j));
    }
    one.assume_normal();
    all.merge(one);
  }
  return all;
}

Gaussians scaled(const MixtureParameters& raw, const Scaling& scaling) {
  const Index size = length(raw.weights);
  Gaussians g(layout_of(raw.covariance_type), scaled_means(raw.means, size, scaling, "means"), 1);
  g.weights = checked_shares(raw.weights, size, "weights");
  set_covariances(g, raw.covariances, false, scaling, "covariances");
  return g;
}

}  // namespace

void MixtureOptions::describe(Fields& fields) {
  IterativeOptions::describe(fields);
  describe_count_or_candidates(fields, "n_components", n_components, candidate_sizes, size_bounds);
  fields.optional("covariance_type", covariance_type, covariance_type_names);
  fields.plain("init_params", init_params,
               Names{"kmeans", "k-means++", "random", "random_from_data"});
}

void GaussianMixtureOptions::describe(Fields& fields) {
  MixtureOptions::describe(fields);
  fields.plain("reg_covar", reg_covar, at_least(0));
  fields.optional("weights_init", weights_init, at_least(0).at_most(1));
  fields.optional("means_init", means_init);
  fields.optional("precisions_init", precisions_init);
}

double Likelihood::bic() const { return double(n_parameters) * std::log(weight) - 2 * total; }

template <class T>
const MixtureState<T>& GaussianMixture<T>::state() const {
  if (!state_) this->require_fitted();
  return *state_;
}

template <class T>
Index GaussianMixture<T>::n_components() const {
  return state().gaussians().size();
}

template <class T>
MixtureParameters GaussianMixture<T>::parameters() const {
  return raw_parameters(state().gaussians(), this->input_);
}

template <class T>
Array<double> GaussianMixture<T>::precisions() const {
  return raw_precisions(state().gaussians(), this->input_, Inverse::whole);
}

template <class T>
Array<double> GaussianMixture<T>::precisions_cholesky() const {
  return raw_precisions(state().gaussians(), this->input_, Inverse::cholesky);
}

template <class T>
std::vector<double> GaussianMixture<T>::lower_bounds() const {
  const double log_jacobian = state().log_jacobian;
  std::vector<double> bounds = this->report_.loss_curve.values();
  for (double& bound : bounds) bound = -bound - log_jacobian;
  return bounds;
}

template <class T>
Array<double> GaussianMixture<T>::bic_path() const {
  const std::vector<double>& path = state().bic_path;
  return Array<double>(View<const double>{path.data(), length(path) / 2, 2, 2});
}

template <class T>
void GaussianMixture<T>::set_parameters(const MixtureParameters& raw, const Report& report) {
  require(!raw.means.empty(), "means must have at least one row and one column");
  this->run_fit(0, [&] {
    auto& options = this->options;
    options.n_components = raw.means.rows();
    options.candidate_sizes.clear();
    options.covariance_type = raw.covariance_type;
    const Scaling unscaled(raw.means.cols());
    const InputPolicy policy = input_policy();
    this->set_plain_inputs(ncfast::input_scaling(plain_encoder(unscaled, policy),
                                                 moments_of(scaled(raw, unscaled)), policy));
    this->report_ = report;
    MixtureState<T> next;
    next.density = {scaled(raw, this->input_), this->input_};
    for (Index j = 0; j < raw.means.cols(); ++j) {
      next.spread.push_back(options.standardize ? next.gaussians().pooled_variance(j) : 1);
      next.log_jacobian += std::log(this->input_.scale()[j]);
    }
    next.set_floor(options.reg_covar);
    next.weight = mixture_tuning::least_warm_up_rows;
    state_ = std::make_shared<const MixtureState<T>>(std::move(next));
  });
}

template <class T>
InputPolicy GaussianMixture<T>::input_policy() const {
  InputPolicy policy = mixture_inputs(this->options);
  policy.follows = true;
  return policy;
}

template <class T>
void GaussianMixture<T>::rescale(const Rescaling& change) {
  MixtureState<T> next = *state_;
  next.rescale(change.to);
  state_ = std::make_shared<const MixtureState<T>>(std::move(next));
}

template <class T>
void GaussianMixture<T>::train(const Dataset& data, Start start) {
  const GaussianMixtureOptions options = with_covariance_type(this->options);
  require(options.encoding != Encoding::binned,
          "encoding='binned' does not apply to a GaussianMixture, whose density is over the "
          "columns of X");
  Driver driver(options, mixture_limits(options, data), start == Start::partial);
  MixtureState<T> next;
  if (start == Start::partial) {
    Loop loop;
    loop.pass = [&](Index) {
      next = learn_batch(options, data, this->fitted() ? state_.get() : nullptr);
      return Pass{next.report.loss};
    };
    driver.run(loop, this->report_);

  } else {
    Random random = Random::from_seed(options.random_state);
    const GaussianMixtureOptions planned =
        start == Start::warm ? options : plan_mixture(options, data.samples);
    MixtureFitter<T> fitter(planned, data, data.scaling(), driver, random);
    FittedMixture<T>& fitted = next;
    for (Index j = 0; j < data.x.cols; ++j)
      require(data.inputs->moments.weight[j] > 0, column_label(data.x, j),
              " of X is NaN in every row; drop it");
    if (start == Start::warm) {
      fitted = *state_;
      fitted.report = this->report_;
      fitted = fitter.resume(std::move(fitted));
    } else {
      fitted = fitter.fit();
    }
    this->report_ = fitted.report;
  }
  state_ = std::make_shared<const MixtureState<T>>(std::move(next));
}

template <class T>
void GaussianMixture<T>::write_state(Record& record) const {
  state_->write(record);
}

template <class T>
void GaussianMixture<T>::read_state(const Record& record) {
  MixtureState<T> next = MixtureState<T>::read(record, this->input_);
  next.report = this->report_;
  state_ = std::make_shared<const MixtureState<T>>(std::move(next));
}

template <class T>
Index GaussianMixture<T>::output_size(Output output) const {
  return output == Output::values ? 1 : output == Output::probabilities ? n_components() : 0;
}

template <class T>
double GaussianMixture<T>::work_per_row() const {
  return state().density.work_per_row();
}

template <class T>
void GaussianMixture<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                                  Workspace& scratch) const {
  const Density<T>& density = state().density;
  MixtureBlock<T> block = density.gather(x, rows, scratch);
  const Posterior<T> posterior = density.posterior(block, scratch);
  if (output == Output::values) {
    for (Index i = 0; i < out.rows; ++i)
      out(i, 0) = T(posterior.log_density[i] - density.log_jacobian(block, i));
    return;
  }
  const View<T> by_row = scratch.matrix<T>(out.rows, out.cols);
  kernels<ProductKernels<T>>().transpose(posterior.shares, by_row);
  for (Index i = 0; i < out.rows; ++i) std::copy_n(by_row.row(i), out.cols, out.row(i));
}

template <class T>
void GaussianMixture<T>::choose(const Table& x, Selection rows, int* out,
                                Workspace& scratch) const {
  const View<T> shares = scratch.matrix<T>(rows.count, n_components());
  evaluate(Output::probabilities, x, rows, shares, scratch);
  for (Index i = 0; i < rows.count; ++i)
    out[i] = shares.cols == 1 ? 0 : best_class(shares.row(i), shares.cols);
}

template <class T>
Likelihood GaussianMixture<T>::likelihood(const Table& x, const Table& sample_weight) const {
  const Table inputs = this->encoded(x);
  require_cells(x, "X");
  const Dataset data{inputs, {}, Samples(x.rows, sample_weight), {}, {}};
  Likelihood result;
  on_threads_of(*this, double(x.rows) * work_per_row(), [&] {
    result = mixture_sums(data, state().density).likelihood(state().gaussians());
  });
  require(result.weight > 0, "every row of X is all NaN");
  return result;
}

template <class T>
Array<double> GaussianMixture<T>::impute(const Table& x) const {
  const Table inputs = this->encoded(x);
  Array<double> filled = make_result<double>(x.rows, x.cols);
  on_threads_of(*this, double(x.rows) * work_per_row(),
                [&] { fill_expectations(state().density, inputs, filled.view()); });
  return filled;
}

template <class T>
GaussianMixture<T> GaussianMixture<T>::condition(const std::vector<Index>& columns,
                                                 const std::vector<double>& values) const {
  const Density<T>& density = state().density;
  const Index features = this->n_features();
  require(columns.size() == values.size(), "there are ", columns.size(), " columns but ",
          values.size(), " values");
  std::vector<double> row(features, std::nan(""));
  for (Index i = 0; i < length(columns); ++i) {
    const Index j = columns[i];
    require(j >= 0 && j < features, "columns must be from 0 to ", features - 1, "; got ", j);
    require(std::isnan(row[j]), "columns has ", j, " twice");
    require(std::isfinite(values[i]), "values must be finite; got ", values[i], " for column ", j);
    row[j] = values[i];
  }
  require(length(columns) < features, "columns must leave at least one column over");

  GaussianMixture result(this->options);
  result.options.weights_init.reset();
  result.options.means_init = result.options.precisions_init = std::nullopt;
  result.set_parameters(conditional(density, row));
  for (Index j = 0; j < length(this->feature_names); ++j)
    if (std::isnan(row[j])) result.feature_names.push_back(this->feature_names[j]);
  return result;
}

template <class T>
MixtureSample<T> GaussianMixture<T>::sample(Index rows,
                                            std::optional<std::int64_t> random_state) const {
  const Density<T>& density = state().density;
  require(rows >= 1, "n_samples must be at least 1; got ", rows);
  require_memory(double(rows) * double(this->n_features() + 2) * sizeof(T), "the sample",
                 "draw fewer rows at once");
  MixtureSample<T> drawn;
  on_threads_of(*this, 100 * double(rows) * double(this->n_features()),
                [&] { drawn = draw(density, rows, Random::from_seed(random_state)); });
  return drawn;
}

template class GaussianMixture<float>;
template class GaussianMixture<double>;

}  // namespace ncfast
