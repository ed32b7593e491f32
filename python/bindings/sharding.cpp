// What a sharding policy needs of storage and of the engine.
#include "eagerly/autograd/engine.h"
#include "eagerly/autograd/sharding/absent_storage.h"
#include "expected_objects.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

using autograd::AbsentStorage;
using autograd::RunningPass;

std::function<void()> calling(py::handle function) {
  return [own = expect_callable(function.ptr())] { call_python(PyObject_CallNoArgs, own.get()); };
}

// For a hook that runs in a destructor, perhaps while another error is on its way.
std::function<void()> calling_quietly(py::handle function) {
  return [call = calling(function)] {
    const py::error_scope earlier;
    if (guarded_status(call) < 0) PyErr_WriteUnraisable(nullptr);
  };
}

RunningPass* outermost_pass() {
  RunningPass* pass = RunningPass::current();
  while (pass != nullptr && pass->outer() != nullptr) pass = pass->outer();
  return pass;
}

py::tuple make_absent(int64_t count, py::handle dtype, py::handle device, py::handle gather) {
  const DType type = expect_dtype(dtype.ptr());
  const ScopedMode outside_inference(kInference, false);
  auto [tensor, manager] = AbsentStorage::make(count, type, expect_device(device), calling(gather));
  return py::make_tuple(to_pybind(wrap(std::move(tensor))), manager);
}

}  // namespace

void bind_sharding(py::module_& module) {
  py::class_<AbsentStorage, std::shared_ptr<AbsentStorage>>(module, "AbsentStorage", py::is_final(),
                                                            "Controls whether a storage's elements are present.")
      .def(
          "lend", [](AbsentStorage& self, py::handle memory) { self.lend(expect_tensor(memory.ptr(), "the memory")); },
          py::arg("memory"), "Makes the storage present, in the memory of an ordinary tensor.")
      .def("withdraw", method(&AbsentStorage::withdraw),
           "Makes it absent. What has pinned it keeps the memory until it is done.")
      .def(
          "set_release_hook",
          [](AbsentStorage& self, py::handle hook) {
            self.set_release_hook(hook.is_none() ? nullptr : calling_quietly(hook));
          },
          py::arg("hook"), "Has `hook()` called each time the last pin goes. None removes it.")
      .def("manages", [](const AbsentStorage& self,
                         py::handle tensor) { return self.manages(expect_tensor(tensor.ptr(), "the argument")); })
      .def("take_written", method(&AbsentStorage::take_written),
           "Whether it may have been written since the last call.")
      .def_property_readonly("is_present", method(&AbsentStorage::is_present))
      .def_property_readonly("is_pinned", method(&AbsentStorage::is_pinned));
  module.def("make_absent", make_absent);
  module.def("is_absent",
             [](py::handle tensor) { return !expect_tensor(tensor.ptr(), "the argument").storage().is_resident(); });
  module.def("outermost_pass_id", [] { return outermost_pass() != nullptr ? outermost_pass()->id() : 0; });
  module.def("queue_outermost_callback", [](py::handle callback) {
    require(outermost_pass() != nullptr, "no backward pass is running on this thread");
    outermost_pass()->queue_callback(calling(callback));
  });
}

}  // namespace eagerly::python
