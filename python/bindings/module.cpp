#include "autograd_functions.h"
#include "collector.h"
#include "eagerly/dispatch/interruption.h"
#include "eagerly/dispatch/threads.h"
#include "eagerly/ops/initialize.h"
#include "exchange.h"
#include "graph_objects.h"
#include "module_base.h"
#include "numpy.h"
#include "pybind.h"
#include "python_data.h"
#include "shutdown.h"
#include "traces.h"

namespace eagerly::python {
namespace {

// OpenMP ends the process if it cannot start a thread.
constexpr int32_t kMaxThreads = 1024;

void load_installed_backend(const char* name) {
  const Object discovery = call_python(PyImport_ImportModule, "eagerly.backend._discovery");
  call_python(PyObject_CallMethod, discovery.get(), "load_installed", "s", name);
}

void relock(void* state) {
  parking_at_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); });
  note_long_step();
}

void warn(const char* message) {
  checked(parking_at_exit([&] { return PyErr_WarnEx(PyExc_UserWarning, message, 1); }));
}

// The interpreter's lock is held except within long kernels, which touch no handles.
void embed() {
  embedding = {
      .serializes_handles = true,
      .retain_object = [](void* object) { Py_INCREF(static_cast<PyObject*>(object)); },
      .release_object = [](void* object) { Py_DECREF(static_cast<PyObject*>(object)); },
      .is_dying = [](void* object) { return Py_REFCNT(static_cast<PyObject*>(object)) == 0; },
      .unlock = []() -> void* { return PyEval_SaveThread(); },
      .relock = relock,
      .check_interrupt = [] { checked(PyErr_CheckSignals()); },
      .warn = warn,
      .load_backend = load_installed_backend,
  };
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error&) {
    set_python_error();
  } catch (const PythonError&) {
    set_python_error();
  }
}

void bind_exchange(py::module_& module) {
  static std::array<PyMethodDef, 2> functions = {tensor_function(), {}};
  for (PyMethodDef* table : {functions.data(), dlpack_functions(), buffer_functions()}) {
    checked(PyModule_AddFunctions(module.ptr(), table));
  }
  module.def(
      "from_numpy", [](py::handle ndarray) { return to_pybind(wrap(share_array(ndarray.ptr()))); }, py::arg("ndarray"),
      "A tensor that shares the array's memory.");
  module.def("export_memory", [](py::handle tensor) {
    auto [interface, keeper] = export_memory(expect_tensor(tensor.ptr(), "the argument"));
    return py::make_tuple(to_pybind(std::move(interface)), to_pybind(std::move(keeper)));
  });
  module.def("rebind", [](py::handle out, py::handle value) {
    expect_tensor(out.ptr(), "an output");
    rebind(out.ptr(), expect_tensor(value.ptr(), "a result"));
  });
}

void bind_runtime(py::module_& module) {
  module.def("get_num_threads", requested_thread_count, "How many threads a kernel may use.");
  module.def(
      "set_num_threads",
      [](int32_t count) {
        require(count > 0 && count <= kMaxThreads, "set_num_threads expects a positive integer up to {}, got {}",
                kMaxThreads, count);
        set_thread_count(count);
      },
      "Sets how many threads a kernel may use.");
  module.def("set_primitives_only", set_primitives_only,
             "Switches off every kernel but the primitives'. Returns the earlier setting.");
  module.def("live_objects", [] {
    return py::dict(py::arg("tensors") = live_count(Pooled::kTensor),
                    py::arg("storages") = live_count(Pooled::kStorage), py::arg("nodes") = live_count(Pooled::kNode));
  });
  module.def(
      "live_blocks", [] { return live_count(Pooled::kOther); }, "The pooled blocks that `live_objects` omits.");
}

// pybind11 gives raw memory to an object that was made by `__new__` alone, when it is first used.
void refuse_unconstructed_objects(const py::module_& module) {
  for (const auto& [name, member] : py::dict(module.attr("__dict__"))) {
    if (!PyType_Check(member.ptr())) continue;
    if (auto* info = py::detail::get_type_info(reinterpret_cast<PyTypeObject*>(member.ptr()))) {
      info->operator_new = [](size_t) -> void* {
        fail(ErrorKind::kType, "an object that was made with __new__ cannot be used before its __init__");
      };
    }
  }
}

void bind(py::module_& module) {
  embed();
  initialize();
  add_exceptions(module.ptr());
  py::register_local_exception_translator(translate);
  bind_dtype(module);
  bind_device(module);
  add_size_type(module.ptr());
  add_tensor_type(module.ptr());
  add_graph_types(module.ptr());
  add_autograd_functions(module.ptr());
  add_mode_functions(module.ptr());
  add_scope_types(module.ptr());
  add_geometry_functions(module.ptr());
  add_module_base(module.ptr());
  bind_autocast(module);
  bind_profiler(module);
  bind_sharding(module);
  bind_generator(module);
  bind_registry(module);
  bind_exchange(module);
  bind_runtime(module);
  bind_accelerators(module);
  bind_pinning(module);
  bind_process_groups(module);
  bind_python_backends(module);
  bind_pack_functions(module);
  bind_tracing(module);
  bind_programs(module);
  refuse_unconstructed_objects(module);
  install_collector_callback();
  prepare_for_shutdown();
  module.attr("__version__") = EAGERLY_VERSION;
}

}  // namespace
}  // namespace eagerly::python

PYBIND11_MODULE(_C, module) { eagerly::python::bind(module); }
