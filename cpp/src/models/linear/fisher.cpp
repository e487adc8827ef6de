#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/bounded_sample.hpp"
#include "data/distribution.hpp"
#include "data/inputs.hpp"
#include "io/fields.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/linear/class_scatter.hpp"
#include "models/linear/discriminants.hpp"
#include "models/linear/plan.hpp"

namespace ncfast {
namespace {

// What a fit solves, in scaled units. A column that varies only by rounding is left out.
struct ScaledClasses {
  const FisherOptions& options;
  const ClassScatter& scatter;
  Array<double> means;
  /// For each feature: the factor from raw units, and the variances within and over the classes.
  Eigen::ArrayXd factors, within, total;

  /// What shrinkage and the ridges add to the diagonal of (1 - shrinkage) times the covariance.
  Eigen::ArrayXd added(const FisherPlan& plan) const {
    Eigen::ArrayXd target = within;
    if (!options.standardize) target.setConstant(within.mean());
    return plan.shrinkage * target + plan.own_ridge * within + plan.total_ridge * total;
  }
};

ScaledClasses scale_classes(const FisherOptions& options, const ClassScatter& scatter,
                            const Moments& moments, const Scaling& input) {
  const Index width = input.size();
  const Eigen::ArrayXd zeros = Eigen::ArrayXd::Zero(width);
  ScaledClasses scaled{options, scatter, Array<double>(scatter.means.rows(), width),
                       zeros,   zeros,   zeros + 1};
  const std::vector<double> squares = scatter.squares();
  const double weight = scatter.total_weight();
  for (Index j = 0; j < width; ++j) {
    if (!moments.varies(j)) continue;
    const double factor = scaled.factors[j] = input.inverse_scale()[j];
    scaled.within[j] = squares[j] / weight * factor * factor;
    scaled.total[j] = moments.variance[j] * factor * factor;
    for (Index c = 0; c < scaled.means.rows(); ++c)
      scaled.means(c, j) = input.apply(scatter.means(c, j), j);
  }
  return scaled;
}

Discriminants solve_in_features(const ScaledClasses& classes) {
  const Index width = classes.means.cols();
  const Eigen::ArrayXd& within = classes.within;
  PaddedMatrix<double> covariance = classes.scatter.covariance();
  const auto factors = classes.factors.matrix().asDiagonal();
  map(covariance) = factors * map(covariance) * factors;
  Correlations seen{double((within > 0).count())};
  for (Index i = 0; i < width; ++i)
    for (Index j = i + 1; j < width && within[i] > 0; ++j)
      if (within[j] > 0)
        seen.squares += 2 * (covariance(i, j) / within[i]) * (covariance(i, j) / within[j]);
  const FisherPlan plan = plan_fisher(classes.options, seen, classes.scatter.degrees_of_freedom());
  map(covariance) *= 1 - plan.shrinkage;
  map(covariance).diagonal() += classes.added(plan).matrix();
  require(cholesky(covariance.view()),
          "the covariance within classes is singular; raise shrinkage");
  return Discriminants::solve(classes.options, classes.scatter.weights, classes.means.view(),
                              covariance.view(), plan.shrinkage);
}

PaddedMatrix<double> row_products(View<const double> a, View<const double> b) {
  PaddedMatrix<double> products(a.rows, b.rows);
  run_blocked(Product<double>(a, b, products.view()).transpose_b());
  return products;
}

// The same discriminants from matrices of rows x rows. With each feature divided by the root of
// what is added to its variance, the covariance is S = I + G'G, and by Woodbury's identity the
// means M give P = M inverse(S) = M - M G' inverse(I + G G') G. All the discriminants lie in the
// span of P.
Discriminants solve_in_rows(const ScaledClasses& classes) {
  const ClassScatter& scatter = classes.scatter;
  const Index count = classes.means.rows(), width = classes.means.cols();
  PaddedMatrix<double> g(scatter.factor.rows(), width);
  const auto gram_under = [&](const Eigen::ArrayXd& per_feature) {
    const Eigen::VectorXd factors =
        per_feature * classes.factors / std::sqrt(scatter.total_weight());
    map(g) = map(scatter.factor) * factors.asDiagonal();
    return row_products(g.view(), g.view());
  };
  PaddedMatrix<double> gram = gram_under((classes.within > 0).select(classes.within.rsqrt(), 0));
  const auto varying = double((classes.within > 0).count());
  const Correlations seen{varying, std::max(map(gram).squaredNorm() - varying, 0.0)};
  const FisherPlan plan = plan_fisher(classes.options, seen, scatter.degrees_of_freedom());

  const Eigen::ArrayXd inverse_root = classes.added(plan).rsqrt();
  gram = gram_under(std::sqrt(1 - plan.shrinkage) * inverse_root);
  add_to_diagonal(gram.view(), 1);
  require(cholesky(gram.view()), "the covariance within classes is singular; raise shrinkage");
  PaddedMatrix<double> m(count, width), p(count, width), basis(count, width);
  map(m) = map(classes.means) * inverse_root.matrix().asDiagonal();
  PaddedMatrix<double> mixed = row_products(g.view(), m.view());
  cholesky_solve(gram.view(), mixed.view());
  run_blocked(Product<double>(transposed(mixed.view()), g.view(), p.view()));
  map(p) = map(m) - map(p);

  // P S P' = M P', so its eigenvectors give a basis in which the covariance is the identity.
  const SymmetricEigen eigen = symmetric_eigen(row_products(m.view(), p.view()).view());
  for (Index k = 0; k < count && eigen.values[k] > 1e-13 * eigen.values[0]; ++k)
    map(basis).row(k) = map(eigen.vectors).row(k).lazyProduct(map(p)) / std::sqrt(eigen.values[k]);
  const PaddedMatrix<double> places = row_products(m.view(), basis.view());
  map(basis) = map(basis) * inverse_root.matrix().asDiagonal();
  PaddedMatrix<double> identity(count, count);
  add_to_diagonal(identity.view(), 1);
  return Discriminants::solve(classes.options, scatter.weights, places.view(), identity.view(),
                              plan.shrinkage, basis.view());
}

// Whether some column's variance is far above that of its bulk, as it is if a wild cell would erase
// the column. A few rows show the bulk, whose width is 2.56 deviations of a normal column.
bool may_have_wild_cells(const Dataset& raw, const Moments& moments) {
  constexpr Index rows = 200;
  constexpr double widths_in_deviation = 0.6;
  Random fixed;
  const Dataset sample = bounded_sample(raw, rows, fixed);
  for (Index j = 0; j < raw.x.cols; ++j) {
    const Distribution values(sample.x, sample.samples, j);
    const double deviation = std::sqrt(moments.variance[j]), mean = moments.mean[j];
    const bool flag = values.distinct() <= 2 && mean >= 0 && mean <= 1 && deviation <= 0.5;
    if (!flag && moments.varies(j) &&
        deviation > widths_in_deviation * values.bulk(mean, mean, false).margin)
      return true;
  }
  return false;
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

// Complete, tame numbers encode as themselves, so the one pass that the fit needs also measures
// them.
template <class T>
std::shared_ptr<const Moments> FisherDiscriminant<T>::measure_inputs(const Dataset& raw) {
  const FisherOptions& options = this->options;
  if (options.encoding.value_or(Encoding::linear) != Encoding::linear ||
      !options.categorical_features.value_or(std::vector<Index>()).empty() ||
      ClassScatter::is_wide(raw.samples.size(), raw.x.cols))
    return nullptr;
  scatter_ = std::make_shared<const ClassScatter>(ClassScatter::of_inputs(raw));
  if (!scatter_->finite()) return nullptr;
  const auto moments = std::make_shared<const Moments>(scatter_->moments());
  return !options.encoding && may_have_wild_cells(raw, *moments) ? nullptr : moments;
}

template <class T>
void FisherDiscriminant<T>::train(const Dataset& data, Start) {
  const FisherOptions& options = this->options;
  const Index width = data.x.cols, classes = data.classes.size();
  check_options(options, classes, width);
  ClassScatter scatter = data.inputs->premeasured ? *scatter_ : ClassScatter::of_inputs(data);
  if (this->fitted()) scatter.merge(*scatter_);
  require(scatter.finite(), "X is too large to square");

  Moments moments = scatter.moments();
  moments.resolution = data.x.dtype == Dtype::float32 ? 0x1p-24 : 0x1p-53;
  const Scaling input = options.standardize ? moments.standardizing() : moments.centring();
  const ScaledClasses scaled = scale_classes(options, scatter, moments, input);
  this->discriminants_ = std::make_shared<const Discriminants>(
      scatter.factored() ? solve_in_rows(scaled) : solve_in_features(scaled));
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
