// What the parts of the module that use pybind11 share.
#pragma once

#include <pybind11/pybind11.h>

#include "conversions.h"

namespace eagerly::python {

namespace py = pybind11;

inline py::object to_pybind(Object object) { return py::reinterpret_steal<py::object>(object.release()); }

// A member function to bind. Given the bare pointer, pybind11 would call it on null when `self` is None.
template <typename Result, typename T, typename... Args>
auto method(Result (T::*member)(Args...)) {
  return [member](T& self, Args... arguments) -> Result { return (self.*member)(std::forward<Args>(arguments)...); };
}
template <typename Result, typename T, typename... Args>
auto method(Result (T::*member)(Args...) const) {
  return
      [member](const T& self, Args... arguments) -> Result { return (self.*member)(std::forward<Args>(arguments)...); };
}

Device expect_device(py::handle object);

void bind_accelerators(py::module_& module);
void bind_pinning(py::module_& module);
void bind_python_backends(py::module_& module);
void bind_pack_functions(py::module_& module);
void bind_autocast(py::module_& module);
void bind_sharding(py::module_& module);
void bind_profiler(py::module_& module);
void bind_dtype(py::module_& module);
void bind_device(py::module_& module);
void bind_generator(py::module_& module);
void bind_process_groups(py::module_& module);
void bind_registry(py::module_& module);

}  // namespace eagerly::python
