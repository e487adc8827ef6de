// Both ends of a fit on rows that lie in other processes.
#include "data/remote.hpp"

#include <mutex>

#include "base/float_mode.hpp"
#include "base/parallel.hpp"
#include "binding.hpp"
#include "data/classes.hpp"

namespace ncfast::python::remote_bindings {
namespace {

// Python's `ask(request, add)` carries the requests.
class Messenger final : public RemoteRows {
 public:
  explicit Messenger(py::handle ask) : ask_(ask) {}

  Buffer<double> ask(const std::string& request, Combine combine) const override {
    const FlushDenormals users_mode(false);  // Threads that Python starts would inherit ours.
    const py::gil_scoped_acquire gil;
    const py::array_t<double, py::array::c_style> result =
        ask_(py::bytes(request), combine == Combine::add);
    return {result.data(), result.data() + result.size()};
  }

 private:
  py::handle ask_;
};

Table without_cells(Table like, Index rows) {
  like.data = nullptr;
  like.rows = like.given() ? rows : 0;
  return like;
}

Labels classes_among(const Table& labels) {
  return labels.given() ? find_classes(labels, Samples(labels.rows)) : Labels();
}

// `x` and `y` have no rows, but the whole data's columns and types. `labels` lists the classes.
template <class T>
void fit_remotely(RowModel<T>& model, py::handle ask, const Table& x, const Table& y,
                  const Table& labels, Index rows, Index size, double total_weight, bool weighted) {
  const GilRelease released;
  const Samples samples(std::make_shared<const Messenger>(ask), size, total_weight, weighted);
  model.fit_dataset(
      {without_cells(x, rows), without_cells(y, rows), samples, classes_among(labels), {}});
}

Table owned(const Table& column) {
  std::vector<double> values(column.rows);
  for (Index row = 0; row < column.rows; ++row) values[row] = column.at(row, 0);
  return column.given() ? Table::owning(std::move(values)) : Table();
}

// What a worker keeps for one chunk during one fit. The inputs come with each request, so that the
// worker is free to move them to disk in between.
class Keeper {
 public:
  Keeper(Index rows, const Table& weights) : samples_(rows, owned(weights)) {}

  Index size() const { return samples_.size(); }
  double total_weight() const { return samples_.total_weight(); }

  Array<double> run(const std::string& request, const Table& x, const Table& y, const Table& labels,
                    Index first_sample, Index n_threads) {
    const std::lock_guard<std::mutex> one_at_a_time(mutex_);
    const Labels classes = classes_among(labels);
    if (labels.given() && !codes_.given()) codes_ = encode_labels(y, samples_, classes);
    const Part part{{x, labels.given() ? codes_ : y, samples_, classes, {}}, first_sample, memory_};
    Buffer<double> result;
    with_threads(n_threads, 1e12, [&] { result = run_request(request, part); });
    return std::vector<double>(result.begin(), result.end());
  }

 private:
  Samples samples_;
  Table codes_;
  std::any memory_;
  std::mutex mutex_;
};

const Family family([](py::module_& module) {
  py::class_<Keeper>(module, "Keeper")
      .def(py::init<Index, const Table&>(), ReleaseGil())
      .def("size", &Keeper::size)
      .def("total_weight", &Keeper::total_weight)
      .def("run", &Keeper::run, ReleaseGil());
  module.def("fit_remotely", &fit_remotely<float>);
  module.def("fit_remotely", &fit_remotely<double>);
});

}  // namespace
}  // namespace ncfast::python::remote_bindings
