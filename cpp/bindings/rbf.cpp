#include <ncfast/rbf.hpp>

#include "binding.hpp"
#include "models/rbf/state.hpp"

namespace ncfast::python::rbf_bindings {
namespace {

template <class M, class Base>
void bind_network(py::module_& module) {
  bind_model<M, Base>(module)
      .def("choices",
           [](const M& m) {
             Record record;
             write_choices(m.choices(), record);
             return record;
           })
      .def("centers", &M::centers)
      .def("widths", &M::widths)
      .def("tail_powers", &M::tail_powers)
      .def("coef", &M::coef)
      .def("jacobian", &M::jacobian, ReleaseGil());
}

template <class T>
void bind(py::module_& module) {
  bind_network<RbfClassifier<T>, Classifier<T>>(module);
  bind_network<RbfRegressor<T>, Regressor<T>>(module);
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::rbf_bindings
