#include <ncfast/narx.hpp>

#include "binding.hpp"
#include "choices.hpp"

namespace ncfast::python::narx_bindings {
namespace {

using Pairs = std::vector<std::pair<Table, Table>>;

std::vector<Recording> recordings(const Pairs& pairs) {
  std::vector<Recording> all;
  for (const auto& [y, exog] : pairs) all.push_back({y, exog});
  return all;
}

Record structure_record(const NarxStructure& structure) {
  Record record;
  record.set_integer("n_series", structure.n_series);
  record.set_integer("n_exog", structure.n_exog);
  record.set_integer("reach", structure.reach());
  record.set_vector("lags", structure.lags);
  record.set_vector("exog_lags", structure.exog_lags);
  record.set_vector("hidden_layer_sizes", structure.hidden_layer_sizes);
  return record;
}

template <class T>
void bind(py::module_& module) {
  using M = Narx<T>;
  bind_model<M, Model>(module)
      .def(
          "fit_recordings",
          [](M& m, const Pairs& training, const Pairs& validation) {
            m.fit_recordings(recordings(training), recordings(validation));
          },
          ReleaseGil())
      .def(
          "one_step",
          [](const M& m, const Table& y, const Table& exog) { return m.one_step({y, exog}); },
          ReleaseGil())
      .def(
          "closed_loop",
          [](const M& m, Index steps, const Table& exog, const Table& y_past,
             const Table& exog_past) { return m.closed_loop(steps, exog, {y_past, exog_past}); },
          ReleaseGil())
      .def(
          "score_recordings",
          [](const M& m, const Pairs& pairs) { return m.score_recordings(recordings(pairs)); },
          ReleaseGil())
      .def("structure", [](const M& m) { return structure_record(m.structure()); })
      .def("choices", [](const M& m) { return choices_record(m.choices()); })
      .def("linear_coef", &M::linear_coef);
}

const Family family([](py::module_& module) {
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::narx_bindings
