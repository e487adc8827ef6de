// The public kernel discriminant, over the fit in kernel_fit.cpp.
#include "base/errors.hpp"
#include "io/fields.hpp"
#include "models/common/self_tuning.hpp"
#include "models/linear/kernel_fit.hpp"
#include "models/linear/plan.hpp"
#include "train/names.hpp"

namespace ncfast {
namespace {

constexpr Names kernel_names{"gaussian"sv, ""sv, "inverse_multiquadric"sv};
constexpr Names landmark_names{"kmeans"sv, "random"sv};

}  // namespace

void KernelFisherOptions::describe(Fields& fields) {
  DiscriminantOptions::describe(fields);
  fields.plain("kernel", kernel, kernel_names);
  fields.automatic("width", width, above(0));
  fields.automatic("shrinkage", shrinkage, at_least(0).at_most(1));
  fields.automatic("n_landmarks", n_landmarks, size_bounds);
  fields.plain("landmarks", landmarks, landmark_names);
}

template <class T>
InputPolicy KernelFisherDiscriminant<T>::input_policy() const {
  return plan_inputs(this->options);
}

template <class T>
void KernelFisherDiscriminant<T>::train(const Dataset& data, Start) {
  KernelFit fit = fit_kernel_fisher(this->options, data);
  basis_ = std::move(fit.basis);
  this->discriminants_ = std::make_shared<const Discriminants>(std::move(fit.discriminants));
}

template <class T>
bool KernelFisherDiscriminant<T>::plan_trials(const Dataset& data, TrialPlan&) const {
  const KernelFisherOptions& options = this->options;
  if (options.n_landmarks > most_automatic_landmarks) return false;  // It would take too long.
  return !data.samples.remote() && !(options.width && options.shrinkage && options.n_landmarks);
}

template <class T>
Settlement<T> KernelFisherDiscriminant<T>::search(Trials<T>& trials) const {
  return assess_own_choices<T>(*this, trials);
}

template <class T>
Record KernelFisherDiscriminant<T>::settled_options() const {
  Record settled = Discriminant<T>::settled_options();
  settled.set_integer("n_landmarks", basis().units());
  settled.set_number("width", width());
  settled.set_number("shrinkage", this->shrinkage());
  return settled;
}

template <class T>
const rbf::Basis& KernelFisherDiscriminant<T>::basis() const {
  this->require_fitted();
  return *basis_;
}

template <class T>
View<double> KernelFisherDiscriminant<T>::features(const Table& x, Selection rows,
                                                   Workspace& scratch) const {
  return kernel_values(basis(), Discriminant<T>::features(x, rows, scratch), scratch);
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
  basis_ =
      landmark_basis(std::move(landmarks), RbfKernel(read_choice(record, "kernel", kernel_names)),
                     record.number("width"));
}

template class KernelFisherDiscriminant<float>;
template class KernelFisherDiscriminant<double>;

}  // namespace ncfast
