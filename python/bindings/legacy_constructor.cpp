#include "legacy_constructor.h"

#include "conversions.h"
#include "eagerly/ops/families/creation.h"
#include "eagerly/ops/families/view.h"
#include "python_data.h"

namespace eagerly::python {
namespace {

// The one argument, or null.
PyObject* sole(PyObject* args) { return PyTuple_GET_SIZE(args) == 1 ? PyTuple_GET_ITEM(args, 0) : nullptr; }

void check_keywords(const char* name, PyObject* keywords, Device device) {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0; keywords != nullptr && PyDict_Next(keywords, &position, &key, &value) != 0;) {
    Device asked = device;
    if (utf8(key) != "device" || (value != Py_None && !as_device(value, asked))) {
      fail(ErrorKind::kType, "{}() takes no keyword argument but a device, got '{}'; use eagerly.tensor()", name,
           utf8(key));
    }
    require(asked == device, "{}() makes tensors on {}, not on {}; use eagerly.tensor()", name, device, asked);
  }
}

Tensor construct(const char* name, PyObject* args, DType dtype, Device device) {
  if (PyTuple_GET_SIZE(args) == 0) return ops::empty({0}, dtype, device);
  PyObject* only = sole(args);
  if (only != nullptr && is_tensor(only)) return ops::alias(unwrap(only));
  if (only != nullptr && !is_size(only) && PySequence_Check(only) != 0) return tensor_from_data(only, dtype, device);
  PyObject* sizes = only != nullptr && is_size(only) ? only : args;
  Shape shape(PyTuple_GET_SIZE(sizes));
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!as_integer(PyTuple_GET_ITEM(sizes, i), shape[i])) {
      fail(ErrorKind::kType, "{}() takes sizes or a sequence of data, got {}; use eagerly.tensor()", name,
           type_name(PyTuple_GET_ITEM(sizes, i)));
    }
  }
  return ops::empty(shape, dtype, device);
}

PyObject* construct_like(PyObject* self, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    const DType dtype = unwrap(self).dtype();
    const Device device = unwrap(self).device();
    check_keywords("new", keywords, device);
    Tensor result = construct("new", args, dtype, device);
    if (result.dtype() != dtype || result.device() != device) {
      fail(ErrorKind::kType, "new() expected a tensor of {} on {}, got one of {} on {}; convert it with .to()", dtype,
           device, result.dtype(), result.device());
    }
    return wrap(std::move(result));
  });
}

}  // namespace

Tensor construct_tensor(PyObject* args, PyObject* keywords) {
  check_keywords("Tensor", keywords, Device());
  return construct("Tensor", args, default_dtype(), Device());
}

PyMethodDef new_method() {
  return method_def("new", construct_like, METH_VARARGS | METH_KEYWORDS,
                    "A tensor of this dtype and device, from sizes (uninitialised), data or a tensor.");
}

}  // namespace eagerly::python
