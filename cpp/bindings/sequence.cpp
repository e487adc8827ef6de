#include <ncfast/rnn.hpp>
#include <ncfast/tdnn.hpp>

#include "binding.hpp"
#include "choices.hpp"
#include "models/sequence/state.hpp"

namespace ncfast::python::sequence_bindings {
namespace {

template <class M>
void fit(M& model, const Sequences& x, const Table& y, const Table& weights, const Sequences* x_val,
         const Table& y_val) {
  model.fit(x, y, weights, {x_val ? *x_val : Sequences(), y_val});
}

template <class T>
void bind(py::module_& module) {
  py::class_<Stream<T>>(module, class_name<T>("Stream").c_str())
      .def("step",
           [](Stream<T>& stream, const Table& x) {
             const Array<T>& answer = stream.step(x);
             return py::array_t<T>(answer.size(), answer.data());
           })
      .def("run", &Stream<T>::run)
      .def("reset", &Stream<T>::reset)
      .def("state", &Stream<T>::state)
      .def("snapshot", [](const Stream<T>& stream) { return py::bytes(stream.snapshot()); })
      .def("restore", &Stream<T>::restore);

  using M = SequenceModel<T>;
  py::class_<M, Model>(module, class_name<T>("SequenceModel").c_str())
      .def("structure",
           [](const M& m) {
             Record record;
             write_structure(m.structure(), record);
             return record;
           })
      .def("choices", [](const M& m) { return choices_record(m.choices()); })
      .def("answer", &M::answer, ReleaseGil())
      .def("hidden_states", &M::hidden_states, ReleaseGil())
      .def("stream", &M::stream)
      .def("gradient_norms", &M::gradient_norms, ReleaseGil())
      .def("weights", &M::weights)
      .def("set_weights", &M::set_weights);

  using R = SequenceRegressor<T>;
  py::class_<R, M>(module, class_name<T>("SequenceRegressor").c_str())
      .def("fit", &fit<R>, ReleaseGil())
      .def(
          "partial_fit",
          [](R& m, const Sequences& x, const Table& y, const Table& w) { m.partial_fit(x, y, w); },
          ReleaseGil())
      .def("generate", &R::generate, ReleaseGil());

  using C = SequenceClassifier<T>;
  py::class_<C, M>(module, class_name<T>("SequenceClassifier").c_str())
      .def("fit", &fit<C>, ReleaseGil())
      .def(
          "partial_fit",
          [](C& m, const Sequences& x, const Table& y, const std::vector<int>& classes,
             const Table& w) { m.partial_fit(x, y, classes, w); },
          ReleaseGil())
      .def("generate", &C::generate, ReleaseGil())
      .def("labels", &C::classes, py::return_value_policy::copy)
      .def("name_classes", &C::name_classes);

  bind_model<RnnRegressor<T>, R>(module);
  bind_model<RnnClassifier<T>, C>(module);
  bind_model<TdnnRegressor<T>, R>(module);
  bind_model<TdnnClassifier<T>, C>(module);
}

const Family family([](py::module_& module) {
  py::class_<Sequences>(module, "Sequences")
      .def(py::init([](const Table& steps, const Array<Index>& lengths, const Table& states) {
             return Sequences(steps, std::vector<Index>(lengths.begin(), lengths.end()))
                 .starting_from(states);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 4>());
  bind<float>(module);
  bind<double>(module);
});

}  // namespace
}  // namespace ncfast::python::sequence_bindings
