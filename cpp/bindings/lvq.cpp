#include <ncfast/lvq.hpp>

#include "binding.hpp"
#include "choices.hpp"

namespace ncfast::python::lvq_bindings {
namespace {

template <class T>
void bind(py::module_& module) {
  using M = LvqClassifier<T>;
  bind_model<M, Classifier<T>>(module)
      .def("prototypes", &M::prototypes)
      .def("prototype_codes", &M::prototype_codes)
      .def("relevances", &M::relevances)
      .def("relevance_matrix", &M::relevance_matrix, ReleaseGil())
      .def("choices", [](const M& m) { return choices_record(m.choices()); });
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::lvq_bindings
