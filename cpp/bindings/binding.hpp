// What every file of bindings shares: conversions, and a place in the module.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <ncfast/supervised.hpp>
#include <string>

namespace ncfast::python {

namespace py = pybind11;
using namespace py::literals;

/// Lets other Python threads run for a scope. Unlike pybind11's guard, it is safe in a daemon
/// thread that outlives the interpreter.
class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* state_;
};

/// Put this among the arguments of `def` for any call that may take long.
using ReleaseGil = py::call_guard<GilRelease>;

/// A global of this type adds its function's classes to the module, after the base classes.
struct Family {
  explicit Family(void (*bind)(py::module_&));
};

/// Python sees a class once for each scalar type, as in "MLPRegressor32".
template <class T>
std::string class_name(std::string_view kind) {
  return std::string(kind) + (sizeof(T) == 4 ? "32" : "64");
}

template <class M, class Base>
py::class_<M, Base> bind_model(py::module_& module) {
  return {module, class_name<typename M::Scalar>(M::kind_name).c_str()};
}

/// Views None, a 1-d or 2-d NumPy array of a native numeric type, or the tuple (data, columns,
/// row_starts, n_columns) of a sparse matrix. False for anything else.
bool view_table(py::handle source, Table& table);

/// A NumPy array that takes over `array`.
template <class T>
py::array to_numpy(Array<T> array);

Record to_record(const py::dict& values);
py::dict to_dict(const Record& record);

}  // namespace ncfast::python

namespace pybind11::detail {

template <>
struct type_caster<ncfast::Table> {
  PYBIND11_TYPE_CASTER(ncfast::Table, const_name("Table"));
  bool load(handle source, bool) { return ncfast::python::view_table(source, value); }
};

/// An `Array` reaches Python as a 2-d array, and may come from a 1-d or 2-d one.
template <class T>
struct type_caster<ncfast::Array<T>> {
  PYBIND11_TYPE_CASTER(ncfast::Array<T>, const_name("numpy.ndarray"));

  bool load(handle source, bool) {
    const auto dense = array_t<T, array::c_style | array::forcecast>::ensure(source);
    if (!dense || dense.ndim() < 1 || dense.ndim() > 2) return false;
    const ncfast::Index cols = dense.ndim() == 2 ? dense.shape(1) : 1;
    value = ncfast::Array<T>(ncfast::View<const T>{dense.data(), dense.shape(0), cols, cols});
    return true;
  }
  static handle cast(ncfast::Array<T> source, return_value_policy, handle) {
    return ncfast::python::to_numpy(std::move(source)).release();
  }
};

/// A `Record` is a dict.
template <>
struct type_caster<ncfast::Record> {
  PYBIND11_TYPE_CASTER(ncfast::Record, const_name("dict"));

  bool load(handle source, bool) {
    if (!isinstance<dict>(source)) return false;
    value = ncfast::python::to_record(reinterpret_borrow<dict>(source));
    return true;
  }
  static handle cast(const ncfast::Record& source, return_value_policy, handle) {
    return ncfast::python::to_dict(source).release();
  }
};

}  // namespace pybind11::detail
