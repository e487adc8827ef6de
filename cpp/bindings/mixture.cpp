#include <ncfast/mixture.hpp>

#include "binding.hpp"
#include "models/mixture/gaussians.hpp"
#include "train/names.hpp"

namespace ncfast::python::mixture_bindings {
namespace {

Record parameters_record(const MixtureParameters& parameters) {
  Record record;
  record.set_text("covariance_type", name_of(parameters.covariance_type, covariance_type_names));
  record.set_text(
      "constraints",
      name_of(parameters.constraints.value_or(parameters.covariance_type), covariance_type_names));
  record.set_vector("weights", parameters.weights);
  record.set_array("means", parameters.means.view());
  record.set_array("covariances", parameters.covariances.view());
  return record;
}

template <class T>
void bind(py::module_& module) {
  using M = GaussianMixture<T>;
  bind_model<M, Unsupervised<T>>(module)
      .def("parameters", [](const M& m) { return parameters_record(m.parameters()); })
      .def("precisions", &M::precisions)
      .def("precisions_cholesky", &M::precisions_cholesky)
      .def("lower_bounds", &M::lower_bounds)
      .def("bic_path", &M::bic_path)
      .def("set_parameters",
           [](M& m, std::vector<double> weights, Array<double> means, Array<double> covariances,
              const std::vector<double>& losses, bool converged) {
             m.set_parameters({m.options.covariance_type.value_or(CovarianceType::full), weights,
                               means, covariances},
                              {length(losses),
                               losses.empty() ? 0 : losses.back(),
                               Curve(losses),
                               {},
                               converged,
                               converged ? "tol" : "max_iter"});
           })
      .def("likelihood", &M::likelihood, ReleaseGil())
      .def("impute", &M::impute, ReleaseGil())
      .def("condition", &M::condition)
      .def(
          "sample",
          [](const M& m, Index rows, std::int64_t seed) {
            MixtureSample<T> drawn = m.sample(rows, seed);
            return std::pair(std::move(drawn.x), std::move(drawn.components));
          },
          ReleaseGil());

  using C = GaussianMixtureClassifier<T>;
  bind_model<C, Classifier<T>>(module).def("priors", &C::priors).def("mixtures", [](const C& m) {
    py::list records;
    for (const MixtureParameters& mixture : m.mixtures())
      records.append(parameters_record(mixture));
    return records;
  });
}

const Family family([](py::module_& module) {
  py::class_<Likelihood>(module, "Likelihood")
      .def("mean", &Likelihood::mean)
      .def("aic", &Likelihood::aic)
      .def("bic", &Likelihood::bic);
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::mixture_bindings
