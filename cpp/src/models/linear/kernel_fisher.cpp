// A direction in the kernel's space is a sum of the landmarks' images with coefficients a. A row
// projects onto it as a . k(row), and its squared length is a'K a. So this is Fisher's discriminant
// on the features k(row), with K in the place of the identity.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/blocks.hpp"
#include "base/errors.hpp"
#include "linalg/eigen.hpp"
#include "linalg/linalg.hpp"
#include "models/linear/class_scatter.hpp"
#include "models/linear/discriminants.hpp"
#include "models/linear/learner.hpp"
#include "nn/radial_basis.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

const Names kernel_names{"gaussian", "", "inverse_multiquadric"};

// Distinct and sorted, so that neither repeats nor the order of the rows change an exact fit.
Array<double> draw_landmarks(const Dataset& data, Index most, Random random) {
  const RowIds rows = draw_rows(data.samples, most, random);
  std::set<std::vector<double>> distinct;
  walk_blocks({0, length(rows)}, 64, [&](Range block, Workspace& scratch) {
    const View<double> x =
        gather<double>(data.x, {&rows[block.first], block.count}, data.scaling(), scratch);
    for (Index i = 0; i < x.rows; ++i) distinct.emplace(x.row(i), x.row(i) + x.cols);
  });
  Array<double> landmarks(length(distinct), data.x.cols);
  double* next = landmarks.begin();
  for (const std::vector<double>& row : distinct) next = std::copy(row.begin(), row.end(), next);
  return landmarks;
}

std::shared_ptr<const rbf::Basis> basis_on(Array<double> landmarks, RbfKernel kernel,
                                           double width) {
  require(width >= 1e-150 && width <= 1e150, "width must lie between 1e-150 and 1e150; got ",
          width);
  rbf::Widths widths{std::vector<double>(landmarks.rows(), width),
                     std::vector<double>(landmarks.cols(), 1.0)};
  return std::make_shared<const rbf::Basis>(kernel, std::move(landmarks), std::move(widths),
                                            rbf::Tail());
}

View<double> responses(const rbf::Basis& basis, View<const double> x, Workspace& scratch) {
  const View<double> values = scratch.matrix<double>(x.rows, basis.units());
  basis.activations(x, {0, basis.units()}, values, scratch);
  return values;
}

// The ridge covers the rounding errors of both matrices, which are singular but for them.
void shrink_to_kernel(View<double> covariance, const rbf::Basis& basis, double shrinkage) {
  const double largest = map(covariance).diagonal().maxCoeff();
  for_blocks(basis.units(), basis.work_per_row(), [&](Range block, Workspace& scratch) {
    const View<double> k = responses(basis, basis.centers().view().slice(block), scratch);
    auto rows = map(covariance.slice(block));
    rows += shrinkage * (map(k) - rows);
  });
  add_to_diagonal(covariance, 1e-10 * (largest + shrinkage) + 1e-16);
}

}  // namespace

void KernelFisherOptions::describe(Fields& fields) {
  DiscriminantOptions::describe(fields);
  fields.plain("kernel", kernel, kernel_names);
  fields.automatic("width", width, above(0));
  fields.automatic("shrinkage", shrinkage, at_least(0).at_most(1));
  fields.automatic("n_landmarks", n_landmarks, size_bounds);
}

template <class T>
InputPolicy KernelFisherDiscriminant<T>::input_policy() const {
  return plan_inputs(this->options);
}

template <class T>
void KernelFisherDiscriminant<T>::train(const Dataset& data, Start) {
  const KernelFisherOptions& options = this->options;
  const KernelFisherPlan plan =
      plan_kernel_fisher(options, summarise_inputs(data), data.samples.count());
  this->input_ = data.scaling();  // `features` reads it.
  const Index most = plan.landmarks, classes = data.classes.size();
  require_memory(40.0 * double(most) * double(most + classes + data.x.cols),
                 join("a kernel discriminant on ", most, " landmarks"), "lower n_landmarks");
  basis_ = basis_on(draw_landmarks(data, most, Random::from_seed(options.random_state)),
                    options.kernel, plan.width);
  check_options(options, classes, basis_->units());

  const ClassScatter scatter = ClassScatter::of(
      data, [&](Selection rows, Workspace& scratch) { return features(data.x, rows, scratch); },
      basis_->units());
  PaddedMatrix<double> covariance = scatter.covariance();
  shrink_to_kernel(covariance.view(), *basis_, plan.shrinkage);
  require(cholesky(covariance.view()),
          "the covariance within classes is singular; raise shrinkage");
  this->discriminants_ = std::make_shared<const Discriminants>(Discriminants::solve(
      options, scatter.weights, scatter.means.view(), covariance.view(), plan.shrinkage));
}

template <class T>
const rbf::Basis& KernelFisherDiscriminant<T>::basis() const {
  this->require_fitted();
  return *basis_;
}

template <class T>
View<double> KernelFisherDiscriminant<T>::features(const Table& x, Selection rows,
                                                   Workspace& scratch) const {
  return responses(basis(), Discriminant<T>::features(x, rows, scratch), scratch);
}

template <class T>
Array<double> KernelFisherDiscriminant<T>::landmarks() const {
  Array<double> raw = basis().centers();
  this->input_.undo(raw.view(), raw.view());
  return raw;
}

template <class T>
double KernelFisherDiscriminant<T>::width() const {
  return basis().widths().of_center[0];
}

template <class T>
LinearMap KernelFisherDiscriminant<T>::weights() const {
  return this->discriminants().scores.in_raw_units(Scaling(basis().units()));
}

template <class T>
double KernelFisherDiscriminant<T>::work_per_row() const {
  return basis().work_per_row() + Discriminant<T>::work_per_row();
}

template <class T>
void KernelFisherDiscriminant<T>::write_state(Record& record) const {
  Discriminant<T>::write_state(record);
  record.set_text("kernel", name_of(basis_->kernel(), kernel_names));
  record.set_array("landmarks", basis_->centers().view());
  record.set_number("width", width());
}

template <class T>
void KernelFisherDiscriminant<T>::read_state(const Record& record) {
  Array<double> landmarks = record.array<double>("landmarks", {Record::any, this->n_inputs()});
  this->read_discriminants(record, landmarks.rows());
  basis_ = basis_on(std::move(landmarks), RbfKernel(read_choice(record, "kernel", kernel_names)),
                    record.number("width"));
}

template class KernelFisherDiscriminant<float>;
template class KernelFisherDiscriminant<double>;

}  // namespace ncfast
