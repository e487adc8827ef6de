// The verbs of all models of tables.
#include "binding.hpp"
#include "data/determination.hpp"
#include "models/common/answers.hpp"

namespace ncfast::python {
namespace {

// Below this much work, releasing the GIL or starting threads costs more than the job.
constexpr double small_work = 1e6;

template <class T>
py::array answer(const RowModel<T>& model, Output output, const Table& x, bool release) {
  const Index size = model.output_size(output);
  if (size == 0) return to_numpy(model.answer(output, x));  // Throws, naming the verb.
  require_room_for_result<T>(double(x.rows) * double(size));
  const bool flat = size == 1 && (output == Output::values || output == Output::scores);
  py::array_t<T> out = flat ? py::array_t<T>(x.rows) : py::array_t<T>({x.rows, size});
  const View<T> view{out.mutable_data(), x.rows, size, size};
  std::optional<GilRelease> released;
  if (release) released.emplace();
  model.answer(output, x, view);
  return std::move(out);
}

template <class T>
py::array winners(const RowModel<T>& model, const Table& x, bool release) {
  py::array_t<int> out(x.rows);
  int* data = out.mutable_data();
  std::optional<GilRelease> released;
  if (release) released.emplace();
  model.winners(x, data);
  return std::move(out);
}

// `verb` is an Output, or -1 for the winners.
template <class T>
py::array respond(const RowModel<T>& model, int verb, const Table& x, bool release) {
  return verb < 0 ? winners(model, x, release) : answer(model, Output(verb), x, release);
}

// A few rows of a plain array need none of Python's checks. Anything else gives None.
template <class T>
py::object respond_quickly(const RowModel<T>& model, int verb, py::handle source) {
  Table x;
  if (Py_TYPE(source.ptr()) != py::detail::npy_api::get().PyArray_Type_ ||
      py::detail::array_proxy(source.ptr())->nd != 2 || !model.feature_names.empty() ||
      !model.encoder().in_place() || !view_table(source, x) || x.rows == 0 ||
      double(x.rows) * model.work_per_row() > small_work)
    return py::none();
  return respond(model, verb, x, false);
}

template <class M>
void fit_supervised(M& model, const Table& x, const Table& y, const Table& weights,
                    const Table& x_val, const Table& y_val, const Table& weights_val) {
  model.fit(x, y, weights, {x_val, y_val, weights_val});
}

template <class T>
void bind(py::module_& module) {
  py::class_<RowModel<T>, Model>(module, class_name<T>("RowModel").c_str())
      .def("respond",
           [](const RowModel<T>& m, int verb, const Table& x) { return respond(m, verb, x, true); })
      .def("respond_quickly", &respond_quickly<T>)
      .def_property_readonly("n_inputs", &Model::n_inputs)
      .def("encode", &RowModel<T>::encode, ReleaseGil())
      .def("encoded_names",
           [](const RowModel<T>& m) { return m.encoder().encoded_names(m.feature_names); })
      .def("ignored_columns", [](const RowModel<T>& m) { return m.encoder().ignored(); })
      .def("levels",
           [](const RowModel<T>& m) {
             std::vector<std::optional<Levels>> levels;
             for (const Column& column : m.encoder().columns()) levels.push_back(column.levels);
             return levels;
           })
      .def(
          "assessment",
          [](const RowModel<T>& m) { return m.assessment() ? m.assessment()->record() : Record(); })
      .def("settled_options", &RowModel<T>::settled_options)
      .def("summary", &RowModel<T>::summary)
      .def("name_levels", &RowModel<T>::name_levels)
      .def("takes_missing",
           [](const RowModel<T>& m) { return m.input_policy().missing != Missing::refuse; })
      .def("takes_categories", [](const RowModel<T>& m) { return m.input_policy().categories; })
      .def("output_size",
           [](const RowModel<T>& m, int verb) { return m.output_size(Output(verb)); });

  using U = Unsupervised<T>;
  py::class_<U, RowModel<T>>(module, class_name<T>("Unsupervised").c_str())
      .def(
          "fit", [](U& m, const Table& x, const Table& w) { m.fit(x, w); }, ReleaseGil())
      .def(
          "partial_fit", [](U& m, const Table& x, const Table& w) { m.partial_fit(x, w); },
          ReleaseGil());

  using R = Regressor<T>;
  py::class_<R, RowModel<T>>(module, class_name<T>("Regressor").c_str())
      .def("fit", &fit_supervised<R>, ReleaseGil())
      .def("predict_interval", &R::predict_interval, ReleaseGil())
      .def("calibrate", &R::calibrate, ReleaseGil())
      .def(
          "partial_fit",
          [](R& m, const Table& x, const Table& y, const Table& w) { m.partial_fit(x, y, w); },
          ReleaseGil());

  using C = Classifier<T>;
  py::class_<C, RowModel<T>>(module, class_name<T>("Classifier").c_str())
      .def("fit", &fit_supervised<C>, ReleaseGil())
      .def(
          "partial_fit",
          [](C& m, const Table& x, const Table& y, const std::vector<int>& classes,
             const Table& w) { m.partial_fit(x, y, classes, w); },
          ReleaseGil())
      .def("labels", &C::classes, py::return_value_policy::copy)
      .def("name_classes", &C::name_classes);
}

}  // namespace

void bind_row_models(py::module_& module) {
  py::class_<Levels>(module, "Levels")
      .def_readonly("values", &Levels::values)
      .def_readonly("names", &Levels::names)
      .def_readonly("dtype", &Levels::dtype);
  py::class_<Labels>(module, "Labels")
      .def_readonly("values", &Labels::values)
      .def_readonly("names", &Labels::names)
      .def_readonly("dtype", &Labels::dtype)
      .def_readonly("multilabel", &Labels::multilabel);
  module.def(
      "determination",
      [](const Table& y, const Table& predicted, const Table& weights) {
        return determination(y, predicted, Samples(predicted.rows, weights));
      },
      ReleaseGil());
  bind<float>(module);
  bind<double>(module);
}

}  // namespace ncfast::python
