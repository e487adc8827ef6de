// The module: its functions, and the base class of all models.
#include <pthread.h>
#include <pybind11/functional.h>
#include <unistd.h>

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <cstring>
#include <system_error>

#include "base/dtypes.hpp"
#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "binding.hpp"
#include "kernels/product.hpp"

namespace ncfast::python {

void bind_row_models(py::module_& module);

namespace {

std::vector<void (*)(py::module_&)>& families() {
  static std::vector<void (*)(py::module_&)> all;
  return all;
}

Dtype scalar_type(const std::string& name) {
  require(name == "float32" || name == "float64", "dtype must be float32 or float64; got ", name);
  return name == "float32" ? Dtype::float32 : Dtype::float64;
}

// The best of several short runs, as the machine may be noisy.
double peak_gflops(const std::string& dtype, Index n_threads) {
  const auto exercise = scalar_type(dtype) == Dtype::float32
                            ? kernels<ProductKernels<float>>().exercise
                            : kernels<ProductKernels<double>>().exercise;
  constexpr Index rounds = 1 << 21;
  double best = 0;
  with_threads(n_threads, 1e12, [&] {
    for (int run = 0; run < 12; ++run) {
      const auto start = std::chrono::steady_clock::now();
      parallel_for(n_threads, 1e12, [&](Index) { exercise(rounds); });
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      best = std::max(best, exercise(1) * double(rounds * n_threads) / time.count() / 1e9);
    }
  });
  return best;
}

// From version 5, Eigen's numbers no longer start with its "world" version.
std::string eigen_version() {
#if EIGEN_MAJOR_VERSION >= 5
  return join(EIGEN_MAJOR_VERSION, ".", EIGEN_MINOR_VERSION, ".", EIGEN_PATCH_VERSION);
#else
  return join(EIGEN_WORLD_VERSION, ".", EIGEN_MAJOR_VERSION, ".", EIGEN_MINOR_VERSION);
#endif
}

// A message may hold a path, which need not be UTF-8.
py::str message_of(const std::exception& error) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(error.what(), Py_ssize_t(std::strlen(error.what())), "surrogateescape"));
}

py::dict config() {
  return py::dict("version"_a = NCFAST_VERSION, "isa"_a = isa_name(active_isa()),
                  "openmp"_a = has_openmp(), "max_threads"_a = default_threads(),
                  "compiler"_a = __VERSION__, "eigen"_a = eigen_version());
}

unsigned long main_thread = 0;

// Python handles signals in its main thread alone, so no other need wait for the GIL.
void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void bind_base(py::module_& module) {
  py::class_<Progress>(module, "Progress", "What a callback is told after each pass.")
      .def_readonly("restart", &Progress::restart)
      .def_readonly("iteration", &Progress::iteration)
      .def_readonly("max_iter", &Progress::max_iter)
      .def_readonly("loss", &Progress::loss)
      .def_readonly("validation_loss", &Progress::validation_loss);

  // The instance dictionary lets Python cache what it derives from a fitted model.
  py::class_<Model>(module, "Model", py::dynamic_attr())
      .def_property_readonly("kind", &Model::kind)
      .def_property_readonly("dtype", [](const Model& m) { return dtype_name(m.dtype()); })
      .def_property_readonly("n_features", &Model::n_features)
      .def_readwrite("feature_names", &Model::feature_names)
      .def_readwrite("notes", &Model::notes)
      .def("clone", &Model::clone)
      .def("settings", &Model::settings)
      .def("configure", &Model::configure)
      .def("record", &Model::record)
      .def("save", &Model::save, ReleaseGil())
      .def("set_threads",
           [](Model& m, std::optional<Index> n) { m.common_options().n_threads = n; })
      .def("set_callback",
           [](Model& m, std::function<bool(Progress)> callback) {
             if (IterativeOptions* options = m.iterative_options()) options->callback = callback;
           })
      .def("input_mean", [](const Model& m) { return Array<double>(m.input_scaling().mean()); })
      .def("input_scale", [](const Model& m) { return Array<double>(m.input_scaling().scale()); })
      .def("n_iter", [](const Model& m) { return m.report().n_iter; })
      .def("loss", [](const Model& m) { return m.report().loss; })
      .def("loss_curve", [](const Model& m) { return m.report().loss_curve.values(); })
      .def("validation_loss_curve",
           [](const Model& m) { return m.report().validation_loss_curve.values(); })
      .def("converged", [](const Model& m) { return m.report().converged; })
      .def("stop_reason", [](const Model& m) { return m.report().stop_reason; })
      .def("__reduce__", [](const Model& m) {
        return py::make_tuple(py::module_::import("ncfast._files").attr("core_from_bytes"),
                              py::make_tuple(py::bytes(m.to_bytes())));
      });
}

}  // namespace

// Python before 3.14 ends a thread that wants the GIL during shutdown by unwinding its stack, which
// out of a destructor would abort the process. Such a thread waits for the exit instead.
GilRelease::~GilRelease() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    for (;;) pause();
  }
}

Family::Family(void (*bind)(py::module_&)) { families().push_back(bind); }

PYBIND11_MODULE(_core, module) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  set_interrupt_check(check_signals);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), message_of(error)));
    } catch (const std::invalid_argument& error) {
      py::set_error(PyExc_ValueError, message_of(error));
    }
  });

  bind_base(module);
  bind_row_models(module);
  for (const auto bind : families()) bind(module);

  module.def("make", [](const std::string& kind, const std::string& dtype) {
    return make_model(kind, scalar_type(dtype));
  });
  module.def("load", [](const std::string& path) { return load(path); }, ReleaseGil());
  module.def("from_bytes", &from_bytes);
  module.def("from_record", [](Record record, std::vector<std::string> feature_names) {
    record.set("feature_names", std::move(feature_names));  // An empty list has lost its type.
    return from_record(record);
  });
  module.def("config", &config);
  module.def("peak_gflops", &peak_gflops, ReleaseGil());
}

}  // namespace ncfast::python
