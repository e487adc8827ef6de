#include <ncfast/mlp.hpp>

#include "binding.hpp"
#include "choices.hpp"
#include "models/mlp/state.hpp"

namespace ncfast::python::mlp_bindings {
namespace {

Record structure_record(const MlpStructure& structure) {
  Record record;
  record.set_vector("layer_sizes", structure.layer_sizes);
  write_activation(structure, record);
  record.set_text("output_activation",
                  name_of(structure.output_activation, output_activation_names));
  record.set_number("input_noise", structure.input_noise);
  record.set_number("dropout", structure.dropout);
  return record;
}

template <class M, class Base>
auto bind_network(py::module_& module) {
  return bind_model<M, Base>(module)
      .def("structure", [](const M& m) { return structure_record(m.structure()); })
      .def("choices", [](const M& m) { return choices_record(m.choices()); })
      .def("samples_seen", &M::samples_seen)
      .def("validation_scores", &M::validation_scores)
      .def("coefs", &M::coefs)
      .def("intercepts", &M::intercepts)
      .def("set_weights", &M::set_weights)
      .def("activations", &M::activations, ReleaseGil())
      .def("jacobian", &M::jacobian, ReleaseGil())
      .def("damage",
           [](M& m, double units, double weights, double noise, std::optional<Index> layer,
              std::int64_t seed) { m.damage({units, weights, noise, layer, seed}); });
}

template <class T>
void bind(py::module_& module) {
  bind_network<MlpClassifier<T>, Classifier<T>>(module);
  bind_network<MlpRegressor<T>, Regressor<T>>(module);
  bind_network<Autoencoder<T>, Unsupervised<T>>(module)
      .def(
          "fit_with_validation",
          [](Autoencoder<T>& m, const Table& x, const Table& weights, const Table& x_val) {
            m.fit(x, weights, x_val);
          },
          ReleaseGil())
      .def("score", &Autoencoder<T>::score, ReleaseGil())
      .def("score_samples", &Autoencoder<T>::score_samples, ReleaseGil())
      .def("inverse_transform", &Autoencoder<T>::inverse_transform, ReleaseGil());
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::mlp_bindings
