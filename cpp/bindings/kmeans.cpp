#include <ncfast/kmeans.hpp>

#include "binding.hpp"

namespace ncfast::python::kmeans_bindings {
namespace {

template <class T>
void bind(py::module_& module) {
  using M = KMeans<T>;
  bind_model<M, Unsupervised<T>>(module)
      .def("centers", &M::centers)
      .def("cluster_labels", [](const M& m) { return Array<int>(m.labels()); })
      .def("inertia", py::overload_cast<>(&M::inertia, py::const_))
      .def("inertia_of", py::overload_cast<const Table&, const Table&>(&M::inertia, py::const_),
           ReleaseGil())
      .def("adopt", &M::adopt);
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::kmeans_bindings
