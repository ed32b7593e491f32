// eagerly.Generator. The methods that deal in tensors are added in Python.
#include "conversions.h"
#include "eagerly/ops/random.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

// PyTorch's, so that a new generator gives the same numbers in every run.
constexpr uint64_t kDefaultSeed = 67280421310721;

PyTypeObject* generator_type = nullptr;

Generator make_generator(py::handle device) {
  Device place;
  if (!as_device(device.ptr(), place)) {
    fail(ErrorKind::kType, "Generator() takes a device, got {}", type_name(device.ptr()));
  }
  return Generator(kDefaultSeed, place);
}

}  // namespace

bool as_generator(PyObject* object, Generator*& out) {
  if (!Py_IS_TYPE(object, generator_type)) return false;
  out = py::cast<Generator*>(py::handle(object));
  return true;
}

void bind_generator(py::module_& module) {
  py::class_<Generator> type(module, "Generator", "A stream of random numbers, for any device.", py::is_final());
  type.def(py::init(&make_generator), py::arg("device") = "cpu")
      .def_property_readonly("device", [](const Generator& self) { return to_pybind(from_device(self.device())); })
      .def("_position",
           [](Generator& self) {
             const RandomPosition position = self.position();
             return py::make_tuple(static_cast<uint64_t>(position.seed), static_cast<uint64_t>(position.offset));
           })
      .def("_set_position", [](Generator& self, uint64_t seed, uint64_t offset) {
        self.set_position({static_cast<int64_t>(seed), static_cast<int64_t>(offset)});
      });
  type.attr("__module__") = "eagerly";
  generator_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.attr("default_generator") = py::cast(&default_generator(), py::return_value_policy::reference);
  module.def("entropy_seed", entropy_seed);
}

}  // namespace eagerly::python
