// Bayes' rule on class-conditional mixtures.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ncfast/mixture.hpp>

#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/inputs.hpp"
#include "data/split.hpp"
#include "models/mixture/fitting.hpp"

namespace ncfast {
namespace {

std::vector<Dataset> split_by_class(const Dataset& data) {
  std::vector<RowIds> rows = rows_by_class(data);
  std::vector<Dataset> parts;
  for (Index c = 0; c < length(rows); ++c) {
    require(!rows[c].empty(), "X has no row of class number ", c, ", but a fit needs every class");
    parts.push_back({data.x, {}, data.samples.subset(std::move(rows[c])), {}, {}});
  }
  return parts;
}

// Each feature's variance within the classes, in scaled units. Where there is next to none, a share
// of the whole variance stands in.
std::vector<double> within_classes(const std::vector<Dataset>& parts, const Scaling& scaling) {
  std::vector<Moments> classes;
  Moments all;
  for (const Dataset& part : parts)
    all.merge(classes.emplace_back(measure(part.x, part.samples, Missing::allow)));
  std::vector<double> spread(scaling.size());
  for (Index j = 0; j < scaling.size(); ++j) {
    for (const Moments& one : classes) spread[j] += one.weight[j] / all.weight[j] * one.variance[j];
    spread[j] *= scaling.inverse_scale()[j] * scaling.inverse_scale()[j];
    const double whole = all.variance[j] * scaling.inverse_scale()[j] * scaling.inverse_scale()[j];
    if (spread[j] <= 1e-13 * whole || !all.varies(j))
      spread[j] = all.varies(j) ? mixture_tuning::separating_share * whole : 1;
  }
  return spread;
}

// The spreads under which an automatic `reg_covar` gives sound floors. A constant feature must
// favour no class, so it gets one floor whatever their shares are.
std::vector<double> automatic_spread(std::vector<double> spread, const Inputs& inputs,
                                     const GaussianMixtureOptions& own) {
  const Moments& moments = inputs.moments;
  for (Index j = 0; j < length(spread); ++j) {
    const double step = (moments.high[j] - moments.low[j]) * inputs.scaling.inverse_scale()[j];
    if (!moments.varies(j) && own.covariance_type != CovarianceType::spherical)
      spread[j] = 1 / own.reg_covar;
    else if (moments.two_valued(j))
      spread[j] =
          std::max(spread[j], mixture_tuning::indicator_floor * step * step / own.reg_covar);
  }
  return spread;
}

// What a class takes into a warm start. While the whole fit is unfinished, one that has converged
// stays so unless its loss changes: or else the classes might never all converge in the same call.
Report next_report(const Report& own, const Report& whole, const Limits& limits) {
  Report next;
  if (!whole.converged)
    next.patience = own.converged ? Patience{own.loss, limits.n_iter_no_change} : own.patience;
  return next;
}

// The classes' passes side by side: a class that has finished keeps its last loss.
template <class T>
void add_passes(Report& report, const std::vector<FittedMixture<T>>& mixtures, double weight) {
  Index passes = 0;
  for (const auto& mixture : mixtures) passes = std::max(passes, mixture.report.n_iter);
  std::vector<double> curve(passes);
  report.loss = 0;
  report.converged = true;
  report.stop_reason = "tol";
  for (const auto& mixture : mixtures) {
    const std::vector<double> losses = mixture.report.loss_curve.values();
    for (Index i = 0; i < passes; ++i)
      curve[i] += mixture.weight / weight * losses[std::min(i, length(losses) - 1)];
    report.loss += mixture.weight / weight * mixture.report.loss;
    if (report.converged && !mixture.report.converged) {
      report.converged = false;
      report.stop_reason = mixture.report.stop_reason;
    }
  }
  report.n_iter += passes;
  for (const double loss : curve) report.loss_curve.push_back(loss);
}

}  // namespace

void GaussianMixtureClassifierOptions::describe(Fields& fields) {
  MixtureOptions::describe(fields);
  fields.automatic("reg_covar", reg_covar, at_least(0));
  fields.optional("priors", priors, at_least(0).at_most(1));
}

template <class T>
const std::vector<double>& GaussianMixtureClassifier<T>::priors() const {
  this->require_fitted();
  return priors_;
}

template <class T>
std::vector<MixtureParameters> GaussianMixtureClassifier<T>::mixtures() const {
  this->require_fitted();
  std::vector<MixtureParameters> parameters;
  for (const auto& mixture : *mixtures_)
    parameters.push_back(raw_parameters(mixture.gaussians(), this->input_));
  return parameters;
}

template <class T>
InputPolicy GaussianMixtureClassifier<T>::input_policy() const {
  InputPolicy policy = mixture_inputs(this->options);
  policy.categories = policy.clips = true;
  return policy;
}

template <class T>
void GaussianMixtureClassifier<T>::train(const Dataset& data, Start start) {
  const auto& options = this->options;
  if (options.priors) priors_ = checked_shares(*options.priors, data.classes.size(), "priors");
  const std::vector<Dataset> parts = split_by_class(data);
  const Scaling& scaling = data.scaling();
  const std::vector<double> spread = options.standardize || !options.reg_covar
                                         ? within_classes(parts, scaling)
                                         : std::vector<double>(data.x.cols, 1);

  Driver driver(options, mixture_limits(options, data));
  Random random = Random::from_seed(options.random_state);
  std::vector<FittedMixture<T>> mixtures;
  double weight = 0;
  for (Index c = 0; c < length(parts); ++c) {
    const GaussianMixtureOptions own =
        plan_class(options, parts[c].samples.count(), scaling.size());
    MixtureFitter<T> fitter(own, parts[c], scaling, driver, random);
    if (start == Start::fresh) {
      mixtures.push_back(
          fitter.fit(options.reg_covar ? spread : automatic_spread(spread, *data.inputs, own)));
    } else {
      FittedMixture<T> earlier = (*mixtures_)[c];
      earlier.report = next_report(earlier.report, this->report_, driver.limits());
      mixtures.push_back(fitter.resume(std::move(earlier)));
    }
    weight += mixtures.back().weight;
  }
  if (!options.priors) {
    priors_.clear();
    for (const auto& mixture : mixtures) priors_.push_back(mixture.weight / weight);
  }
  add_passes(this->report_, mixtures, weight);
  mixtures_ = std::make_shared<const std::vector<FittedMixture<T>>>(std::move(mixtures));
}

template <class T>
void GaussianMixtureClassifier<T>::write_state(Record& record) const {
  Classifier<T>::write_state(record);
  record.set_vector("priors", priors_);
  std::vector<Record> records;
  const bool unfinished = std::any_of(mixtures_->begin(), mixtures_->end(),
                                      [](const auto& mixture) { return mixture.report.patience; });
  for (const auto& mixture : *mixtures_) {
    mixture.write(records.emplace_back());
    if (unfinished) records.back().set_child("report", mixture.report.record());
  }
  record.set("mixtures", std::move(records));
}

template <class T>
void GaussianMixtureClassifier<T>::read_state(const Record& record) {
  Classifier<T>::read_state(record);
  priors_ = record.vector<double>("priors");
  checked_shares(priors_, this->classes_.size(), "'priors'");
  require(record.children("mixtures").size() == priors_.size(),
          "'mixtures' must have one entry for each class");
  std::vector<FittedMixture<T>> mixtures;
  for (const Record& child : record.children("mixtures")) {
    mixtures.push_back(FittedMixture<T>::read(child, this->input_));
    if (child.has("report")) mixtures.back().report = Report::read(child.child("report"));
    require(mixtures.back().gaussians().type == mixtures[0].gaussians().type,
            "'mixtures' must share one covariance type");
  }
  mixtures_ = std::make_shared<const std::vector<FittedMixture<T>>>(std::move(mixtures));
}

template <class T>
Index GaussianMixtureClassifier<T>::output_size(Output output) const {
  const Index classes = this->classes_.size();
  if (output == Output::scores) return score_columns(classes);
  return output == Output::probabilities ? classes : 0;
}

template <class T>
double GaussianMixtureClassifier<T>::work_per_row() const {
  this->require_fitted();
  double work = 0;
  for (const auto& mixture : *mixtures_) work += mixture.density.work_per_row();
  return work;
}

template <class T>
void GaussianMixtureClassifier<T>::evaluate(Output output, const Table& x, Selection rows,
                                            View<T> out, Workspace& scratch) const {
  const auto& mixtures = *mixtures_;
  MixtureBlock<T> block = mixtures[0].density.gather(x, rows, scratch);
  const View<T> joint = scratch.matrix<T>(length(mixtures), rows.count),
                shares = scratch.matrix<T>(length(mixtures), rows.count);
  for (Index c = 0; c < joint.rows; ++c) {
    const Workspace::Frame frame(scratch);
    const T* log_density = mixtures[c].density.posterior(block, scratch).log_density;
    // A prior of zero outweighs any density.
    const T log_prior =
        priors_[c] > 0 ? T(std::log(priors_[c])) : -std::numeric_limits<T>::max() / 4;
    for (Index i = 0; i < padded<T>(rows.count); ++i)
      shares(c, i) = joint(c, i) = log_prior + log_density[i];
  }
  T* log_evidence = scratch.take<T>(rows.count);
  kernels<MixtureKernels<T>>().share_out(shares, block.weights, log_evidence);
  for (Index i = 0; i < out.rows; ++i)
    for (Index c = 0; c < out.cols; ++c)
      out(i, c) = output == Output::probabilities ? shares(c, i)
                  : out.cols == 1                 ? joint(1, i) - joint(0, i)
                                                  : joint(c, i) - log_evidence[i];
}

template class GaussianMixtureClassifier<float>;
template class GaussianMixtureClassifier<double>;

}  // namespace ncfast
