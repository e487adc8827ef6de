#include <ncfast/boosting.hpp>
#include <ncfast/committee.hpp>
#include <ncfast/experts.hpp>

#include "binding.hpp"
#include "choices.hpp"

namespace ncfast::python::ensemble_bindings {
namespace {

template <class M, class Base>
auto bind_ensemble(py::module_& module) {
  return bind_model<M, Base>(module)
      .def("member", [](const M& m, Index index) { return m.member(index).clone(); })
      .def("member_weights", &M::member_weights)
      .def("member_errors", &M::member_errors)
      .def("member_predictions", &M::member_predictions, ReleaseGil());
}

template <class M, class Base>
auto bind_experts(py::module_& module) {
  return bind_model<M, Base>(module)
      .def("choices",
           [](const M& m) {
             Record record = choices_record(m.choices());
             if (m.trained_by_em()) record.set_text("solver", "em");
             return record;
           })
      .def("n_experts", &M::n_experts)
      .def("responsibilities", &M::responsibilities, ReleaseGil())
      .def("bic", &M::bic, ReleaseGil())
      .def("expert_weights", &M::expert_weights)
      .def("gate_weights", &M::gate_weights)
      .def("gate", &M::gate, ReleaseGil())
      .def("expert_predictions", &M::expert_predictions, ReleaseGil());
}

template <class T>
void bind(py::module_& module) {
  bind_ensemble<CommitteeClassifier<T>, Classifier<T>>(module);
  bind_ensemble<CommitteeRegressor<T>, Regressor<T>>(module);
  bind_ensemble<BoostingClassifier<T>, Classifier<T>>(module)
      .def("staged_winners", &BoostingClassifier<T>::staged_winners, ReleaseGil())
      .def("temperature", &BoostingClassifier<T>::temperature);
  bind_ensemble<BoostingRegressor<T>, Regressor<T>>(module).def(
      "staged_predict", &BoostingRegressor<T>::staged_predict, ReleaseGil());
  bind_experts<MixtureOfExpertsClassifier<T>, Classifier<T>>(module);
  using R = MixtureOfExpertsRegressor<T>;
  bind_experts<R, Regressor<T>>(module)
      .def("noise", &R::noise)
      .def("log_density", &R::log_density, ReleaseGil())
      .def("predict_quantiles", &R::predict_quantiles, ReleaseGil())
      .def("sample", &R::sample, ReleaseGil());
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::ensemble_bindings
