#include <ncfast/fisher.hpp>
#include <ncfast/single_layer.hpp>
#include <ncfast/threshold_network.hpp>

#include "binding.hpp"

namespace ncfast::python::linear_bindings {
namespace {

template <class T>
void bind(py::module_& module) {
  using Units = ThresholdNetwork<T>;
  bind_model<Units, Regressor<T>>(module)
      .def("set_layers", &Units::set_layers)
      .def("layers", &Units::layers)
      .def("sample", &Units::sample, ReleaseGil())
      .def("firing_rate", &Units::firing_rate, ReleaseGil());

  bind_model<Perceptron<T>, Classifier<T>>(module)
      .def("weights", &Perceptron<T>::weights)
      .def("samples_seen", &Perceptron<T>::samples_seen);

  using Layer = SingleLayerRegressor<T>;
  bind_model<Layer, Regressor<T>>(module)
      .def("weights", &Layer::weights)
      .def("learning_rate", &Layer::learning_rate)
      .def("target_mean", [](const Layer& m) { return m.target_scaling().mean(); })
      .def("target_scale", [](const Layer& m) { return m.target_scaling().scale(); });

  bind_model<HebbianNetwork<T>, Unsupervised<T>>(module)
      .def("components", &HebbianNetwork<T>::components)
      .def("learning_rate", &HebbianNetwork<T>::learning_rate)
      .def("inverse_transform", &HebbianNetwork<T>::inverse_transform, ReleaseGil());

  py::class_<Discriminant<T>, Classifier<T>>(module, class_name<T>("Discriminant").c_str())
      .def("priors", &Discriminant<T>::priors)
      .def("explained_variance_ratio", &Discriminant<T>::explained_variance_ratio)
      .def("shrinkage", &Discriminant<T>::shrinkage);

  using Fisher = FisherDiscriminant<T>;
  bind_model<Fisher, Discriminant<T>>(module)
      .def("weights", &Fisher::weights)
      .def("projection", &Fisher::projection)
      .def("means", &Fisher::means)
      .def("covariance", &Fisher::covariance);

  using Kernel = KernelFisherDiscriminant<T>;
  bind_model<Kernel, Discriminant<T>>(module)
      .def("weights", &Kernel::weights)
      .def("landmarks", &Kernel::landmarks)
      .def("width", &Kernel::width);
}

const Family family([](py::module_& module) {
  py::class_<LinearMap>(module, "LinearMap")
      .def_readonly("coef", &LinearMap::coef)
      .def_readonly("intercept", &LinearMap::intercept);
  py::class_<ThresholdLayer>(module, "ThresholdLayer")
      .def(py::init<Array<double>, Array<double>>())
      .def_readonly("weights", &ThresholdLayer::weights)
      .def_readonly("thresholds", &ThresholdLayer::thresholds);
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::linear_bindings
