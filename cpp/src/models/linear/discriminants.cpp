#include "models/linear/discriminants.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/classes.hpp"
#include "data/rows.hpp"
#include "io/fields.hpp"
#include "kernels/units.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"

namespace ncfast {
namespace {

constexpr double log_of_zero = -1e30;

std::vector<double> priors_for(const DiscriminantOptions& options,
                               const std::vector<double>& weights) {
  std::vector<double> priors = options.priors.value_or(weights);
  map(priors) = (map(weights).array() > 0).select(map(priors), 0);
  const double sum = map(priors).sum();
  require(sum > 0, "priors must be positive for some class that has rows");
  map(priors) /= sum;
  return priors;
}

// The leading unit eigenvectors of Z Z', as columns, and their shares of its trace. They come from
// the smaller of Z Z' and Z'Z. Each is signed so that the last class that it moves is positive.
PaddedMatrix<double> principal_axes(View<const double> z, std::vector<double>& shares) {
  const bool by_class = z.cols <= z.rows;
  const Index size = std::min(z.rows, z.cols);
  PaddedMatrix<double> gram(size, size), axes(z.rows, length(shares));
  if (shares.empty()) return axes;
  if (by_class)
    add_gram(z, gram.view());
  else
    run_blocked(Product<double>(z, z, gram.view()).transpose_b());
  const SymmetricEigen eigen = symmetric_eigen(gram.view());
  const double trace = map(eigen.values).sum();
  for (Index k = 0; k < axes.cols() && eigen.values[k] > 1e-14 * trace; ++k) {
    shares[k] = eigen.values[k] / trace;
    const double root = std::sqrt(eigen.values[k]);
    const auto vector = map(eigen.vectors.row(k), size);
    auto axis = map(axes).col(k);
    if (by_class)
      axis = map(z).lazyProduct(vector) / root;
    else
      axis = vector;
    double place = 0;
    for (Index c = z.cols - 1; c >= 0 && std::abs(place) < 1e-4 * root; --c)
      place = map(z).col(c).dot(axis);
    if (place < 0) axis = -axis;
  }
  return axes;
}

// Units with the columns of `directions` as weights, which give zero at `centre`.
Array<double> units_through(View<const double> directions, const Eigen::VectorXd& centre) {
  Array<double> units(directions.cols, directions.rows + 1);
  map(units) << map(directions).transpose(), -map(directions).transpose().lazyProduct(centre);
  return units;
}

}  // namespace

void DiscriminantOptions::describe(Fields& fields) {
  CommonOptions::describe(fields);
  fields.optional("n_components", n_components, size_bounds);
  fields.optional("priors", priors, at_least(0).at_most(1e100));
}

void check_options(const DiscriminantOptions& options, Index classes, Index width) {
  require(
      options.n_components.value_or(0) <= std::min(classes - 1, width), "n_components is ",
      options.n_components.value_or(0),
      ", but cannot be larger than min(features, classes - 1) = ", std::min(classes - 1, width));
  if (options.priors)
    require(length(*options.priors) == classes, "priors has ", options.priors->size(),
            " values, but there are ", classes, " classes");
}

// With S = U'U, inverse(U') whitens the classes. A class's score is then its whitened mean z times
// the whitened row, less |z|^2 / 2, and the projection is onto the principal axes of those means.
Discriminants Discriminants::solve(const DiscriminantOptions& options,
                                   const std::vector<double>& weights, View<const double> means,
                                   View<const double> factor, double shrinkage,
                                   View<const double> basis) {
  const Index classes = means.rows, width = means.cols;
  const std::vector<double> priors = priors_for(options, weights);
  const auto shares = map(priors).array();
  Eigen::VectorXd centre = Eigen::VectorXd::Zero(width);
  for (Index c = 0; c < classes; ++c)
    if (priors[c] > 0) centre += priors[c] * map(means.row(c), width);
  PaddedMatrix<double> z(width, classes), spread(width, classes);
  for (Index c = 0; c < classes; ++c)
    if (priors[c] > 0) map(z).col(c) = map(means.row(c), width) - centre;
  solve_upper_transposed(factor, z.view());
  const Eigen::VectorXd offsets = (shares > 0).select(shares.log(), log_of_zero).matrix() -
                                  map(z).colwise().squaredNorm().transpose() / 2;
  map(spread) = map(z) * shares.sqrt().matrix().asDiagonal();

  std::vector<double> explained(options.n_components.value_or(std::min(classes - 1, width)));
  PaddedMatrix<double> axes = principal_axes(spread.view(), explained);
  solve_upper(factor, axes.view());
  solve_upper(factor, z.view());
  Array<double> scores = units_through(z.view(), centre);
  map(scores).col(width) += offsets;
  if (classes == 2) map(scores).row(1) -= map(scores).row(0);
  const auto over_features = [&](View<const double> units) -> Affine<double> {
    if (basis.rows == 0) return {units, width};
    Array<double> wide(units.rows, basis.cols + 1);
    map(wide) << map(units).leftCols(width).lazyProduct(map(basis)), map(units).col(width);
    return {wide.view(), basis.cols};
  };
  Discriminants found{
      over_features(scores.view().slice(classes == 2 ? Range{1, 1} : Range{0, classes})),
      over_features(units_through(axes.view(), centre).view()), priors, explained, shrinkage};
  require(found.scores.finite() && found.projection.finite(),
          "the discriminants overflow; raise shrinkage");
  return found;
}

template <class T>
const Discriminants& Discriminant<T>::discriminants() const {
  this->require_fitted();
  return *discriminants_;
}

template <class T>
const std::vector<double>& Discriminant<T>::priors() const {
  return discriminants().priors;
}

template <class T>
const std::vector<double>& Discriminant<T>::explained_variance_ratio() const {
  return discriminants().explained;
}

template <class T>
double Discriminant<T>::shrinkage() const {
  return discriminants().shrinkage;
}

template <class T>
Index Discriminant<T>::output_size(Output output) const {
  if (output == Output::probabilities) return this->classes_.size();
  if (output == Output::scores) return discriminants().scores.units();
  return output == Output::transform ? discriminants().projection.units() : 0;
}

template <class T>
double Discriminant<T>::work_per_row() const {
  return discriminants().scores.work_per_row();
}

template <class T>
View<double> Discriminant<T>::features(const Table& x, Selection rows, Workspace& scratch) const {
  return gather<double>(x, rows, this->input_, scratch);
}

template <class T>
void Discriminant<T>::evaluate(Output output, const Table& x, Selection rows, View<T> out,
                               Workspace& scratch) const {
  const Affine<double>& layer =
      output == Output::transform ? discriminants().projection : discriminants().scores;
  const View<double> net = layer.apply(features(x, rows, scratch), scratch);
  if (output == Output::probabilities)
    kernels<UnitKernels<double>>().activate(
        net.cols == 1 ? Activation::logistic : Activation::softmax, net);
  copy(net, out.columns({out.cols - net.cols, net.cols}));
  for (Index i = 0; i < out.rows && out.cols > net.cols; ++i) out(i, 0) = 1 - out(i, 1);
}

template <class T>
void Discriminant<T>::write_state(Record& record) const {
  Classifier<T>::write_state(record);
  discriminants_->scores.write(record, "output");
  discriminants_->projection.write(record, "projection");
  record.set_vector("priors", discriminants_->priors);
  record.set_vector("explained_variance_ratio", discriminants_->explained);
  record.set_number("shrinkage", discriminants_->shrinkage);
}

template <class T>
void Discriminant<T>::read_discriminants(const Record& record, Index width) {
  Classifier<T>::read_state(record);
  const Index classes = this->classes_.size();
  const std::vector<double> explained = record.vector<double>("explained_variance_ratio");
  discriminants_ = std::make_shared<const Discriminants>(Discriminants{
      Affine<double>::read(record, "output", width, score_columns(classes)),
      Affine<double>::read(record, "projection", width, length(explained)),
      record.vector<double>("priors", classes), explained, record.number("shrinkage")});
}

template class Discriminant<float>;
template class Discriminant<double>;

}  // namespace ncfast
