#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "io/fields.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/common/inputs.hpp"
#include "models/linear/class_scatter.hpp"
#include "models/linear/discriminants.hpp"
#include "models/linear/plan.hpp"

namespace ncfast {
namespace {

// Brings the covariance to scaled units. A column that varies only by rounding is left out.
void to_scaled_units(View<double> covariance, const Moments& moments, const Scaling& input) {
  std::vector<double> factors = input.inverse_scale();
  for (Index i = 0; i < input.size(); ++i) factors[i] *= moments.varies(i);
  map(covariance).triangularView<Eigen::Upper>() =
      map(factors).asDiagonal() * map(covariance) * map(factors).asDiagonal();
}

void regularise(View<double> covariance, const FisherPlan& plan, bool spherical,
                const Moments& moments, const Scaling& input) {
  const double mean_variance = map(covariance).diagonal().mean();
  for (Index i = 0; i < input.size(); ++i) {
    const double target = spherical ? mean_variance : covariance(i, i);
    const double total =
        moments.varies(i) ? moments.variance[i] / std::pow(input.scale()[i], 2) : 1;
    const double added =
        plan.shrinkage * target + plan.own_ridge * covariance(i, i) + plan.total_ridge * total;
    map(covariance).row(i).tail(input.size() - i) *= 1 - plan.shrinkage;
    covariance(i, i) += added;
  }
}

ClassScatter scatter_of(const Dataset& data) {
  const Index width = data.x.cols;
  require_memory(40.0 * double(width) * double(width + data.classes.size()),
                 join("Fisher's discriminant on ", width, " features"),
                 "reduce the features first");
  return ClassScatter::of_inputs(data);
}

}  // namespace

void FisherOptions::describe(Fields& fields) {
  DiscriminantOptions::describe(fields);
  bool none = false;
  if (fields.keyword("shrinkage", {}, none))
    shrinkage = 0.0;
  else
    fields.automatic("shrinkage", shrinkage, at_least(0).at_most(1));
}

template <class T>
InputPolicy FisherDiscriminant<T>::input_policy() const {
  return plan_inputs(this->options);
}

// Complete numbers encode as themselves, so the one pass that the fit needs also measures them.
template <class T>
std::shared_ptr<const Moments> FisherDiscriminant<T>::measure_inputs(const Dataset& raw) {
  if (input_policy().clips ||
      !this->options.categorical_features.value_or(std::vector<Index>()).empty())
    return nullptr;
  scatter_ = std::make_shared<const ClassScatter>(scatter_of(raw));
  return scatter_->finite() ? std::make_shared<const Moments>(scatter_->moments()) : nullptr;
}

template <class T>
void FisherDiscriminant<T>::train(const Dataset& data, Start) {
  const FisherOptions& options = this->options;
  const Index width = data.x.cols, classes = data.classes.size();
  check_options(options, classes, width);
  ClassScatter scatter = data.inputs->premeasured ? *scatter_ : scatter_of(data);
  if (this->fitted()) scatter.merge(*scatter_);
  require(scatter.finite(), "X is too large to square");

  Moments moments = scatter.moments();
  moments.resolution = data.x.dtype == Dtype::float32 ? 0x1p-24 : 0x1p-53;
  const Scaling input = options.standardize ? moments.standardizing() : moments.centring();
  Array<double> means(classes, width);
  for (Index c = 0; c < classes; ++c)
    for (Index j = 0; j < width; ++j)
      means(c, j) = moments.varies(j) ? input.apply(scatter.means(c, j), j) : 0;

  PaddedMatrix<double> covariance = scatter.covariance();
  to_scaled_units(covariance.view(), moments, input);
  const FisherPlan plan = plan_fisher(options, covariance.view(), scatter.degrees_of_freedom());
  regularise(covariance.view(), plan, !options.standardize, moments, input);
  require(cholesky(covariance.view()),
          "the covariance within classes is singular; raise shrinkage");
  this->discriminants_ = std::make_shared<const Discriminants>(Discriminants::solve(
      options, scatter.weights, means.view(), covariance.view(), plan.shrinkage));
  scatter_ = std::make_shared<const ClassScatter>(std::move(scatter));
  this->input_ = input;
}

template <class T>
LinearMap FisherDiscriminant<T>::weights() const {
  return this->discriminants().scores.in_raw_units(this->input_);
}

template <class T>
LinearMap FisherDiscriminant<T>::projection() const {
  return this->discriminants().projection.in_raw_units(this->input_);
}

template <class T>
Array<double> FisherDiscriminant<T>::means() const {
  this->require_fitted();
  return scatter_->means;
}

template <class T>
Array<double> FisherDiscriminant<T>::covariance() const {
  this->require_fitted();
  PaddedMatrix<double> pooled = scatter_->covariance();
  mirror_upper(pooled.view());
  return Array<double>(pooled.view());
}

template <class T>
void FisherDiscriminant<T>::write_state(Record& record) const {
  Discriminant<T>::write_state(record);
  record.set_child("scatter", scatter_->record());
}

template <class T>
void FisherDiscriminant<T>::read_state(const Record& record) {
  this->read_discriminants(record, this->n_inputs());
  scatter_ = std::make_shared<const ClassScatter>(
      ClassScatter::read(record.child("scatter"), this->classes_.size(), this->n_inputs()));
}

template class FisherDiscriminant<float>;
template class FisherDiscriminant<double>;

}  // namespace ncfast
