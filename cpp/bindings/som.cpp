#include <ncfast/som.hpp>

#include "binding.hpp"
#include "models/som/state.hpp"
#include "train/names.hpp"

namespace ncfast::python::som_bindings {
namespace {

Record structure_record(const SomStructure& structure) {
  Record record;
  record.set_vector("shape", std::vector{structure.rows, structure.cols});
  record.set_text("topology", name_of(structure.topology, topology_names));
  record.set_vector("sigma", structure.sigma);
  record.set_vector("learning_rate", structure.learning_rate);
  return record;
}

template <class M, class Base>
void bind_supervised(py::module_& module) {
  bind_model<M, Base>(module)
      .def("som", [](const M& m) { return m.som(); })
      .def("unit_values", [](const M& m) { return m.unit_values(); });
}

template <class T>
void bind(py::module_& module) {
  using M = Som<T>;
  bind_model<M, Unsupervised<T>>(module)
      .def("structure", [](const M& m) { return structure_record(m.structure()); })
      .def("codebook", &M::codebook)
      .def("positions", [](const M& m) { return m.positions(); })
      .def("edges", &M::edges)
      .def("u_matrix", &M::u_matrix)
      .def("quantization_error", &M::quantization_error, ReleaseGil())
      .def("topographic_error", &M::topographic_error, ReleaseGil())
      .def("hits", &M::hits, ReleaseGil())
      .def("label_units", &M::label_units, ReleaseGil())
      .def(
          "cluster_units",
          [](const M& m, std::vector<Index> candidates, const Record& how) {
            return m.cluster_units(std::move(candidates),
                                   Linkage(read_choice(how, "method", linkage_names)));
          },
          ReleaseGil())
      .def("impute", &M::impute, ReleaseGil());
  bind_supervised<SomClassifier<T>, Classifier<T>>(module);
  bind_supervised<SomRegressor<T>, Regressor<T>>(module);
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::som_bindings
