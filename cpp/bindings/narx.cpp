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
  record.set_vector("seasons", structure.seasons);
  record.set_integer("differences", structure.differences);
  record.set_text("series_scaling",
                  structure.series_scaling == SeriesScaling::each ? "each" : "shared");
  return record;
}

template <class T>
void bind(py::module_& module) {
  using S = NarxStream<T>;
  py::class_<S>(module, class_name<T>("NARXStream").c_str())
      .def("step",
           [](S& stream, const Table& exog, const Table& y) {
             const Array<T>& answer = stream.step(exog, y);
             return py::array_t<T>(answer.size(), answer.data());
           })
      .def("reset", &S::reset)
      .def("state", &S::state)
      .def("set_state", &S::set_state);

  using M = Narx<T>;
  bind_model<M, Model>(module)
      .def(
          "fit_recordings",
          [](M& m, const Pairs& training, const Pairs& validation,
             const std::vector<Index>& calendar) {
            m.fit_recordings(recordings(training), recordings(validation), calendar);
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
      .def(
          "forecast_interval",
          [](const M& m, double coverage, Index steps, const Table& exog, const Table& y_past,
             const Table& exog_past) {
            return m.forecast_interval(steps, exog, {y_past, exog_past}, coverage);
          },
          ReleaseGil())
      .def("stream", [](const M& m, const Table& y_past,
                        const Table& exog_past) { return m.stream({y_past, exog_past}); })
      .def("jacobian", &M::jacobian, ReleaseGil())
      .def("get_weights", &M::get_weights)
      .def("set_weights", &M::set_weights)
      .def("intercept", &M::intercept)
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
