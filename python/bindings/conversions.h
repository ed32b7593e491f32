// Between Python's values and the core's. Each `as_` function returns false for an object of another type.
#pragma once

#include <array>

#include "eagerly/dispatch/value.h"
#include "tensor_object.h"

namespace eagerly::python {

bool as_rare_integer(PyObject* object, int64_t& out);
bool as_rare_number(PyObject* object, Value& out);

// Reads an int of one digit without a call.
[[gnu::always_inline]] inline bool as_small_int(PyObject* object, int64_t& out) {
  if (!PyLong_CheckExact(object)) return false;
  auto* number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number) == 0) return false;
  out = PyUnstable_Long_CompactValue(number);
#else
  const Py_ssize_t sign = Py_SIZE(object);
  if (sign < -1 || sign > 1) return false;
  out = sign == 0 ? 0 : sign * static_cast<int64_t>(number->ob_digit[0]);
#endif
  return true;
}

// An int, or whatever stands for one as an index; not a bool.
[[gnu::always_inline]] inline bool as_integer(PyObject* object, int64_t& out) {
  return as_small_int(object, out) || as_rare_integer(object, out);
}

// A bool, int or float of Python or NumPy.
[[gnu::always_inline]] inline bool as_number(PyObject* object, Value& out) {
  if (PyFloat_CheckExact(object)) {
    out = Value(PyFloat_AS_DOUBLE(object));
    return true;
  }
  if (int64_t integer = 0; as_small_int(object, integer)) {
    out = Value(integer);
    return true;
  }
  return as_rare_number(object, out);
}

[[gnu::always_inline]] inline bool as_operand(PyObject* object, Value& out) {
  if (!is_tensor(object)) return as_number(object, out);
  out = Value(unwrap(object));
  return true;
}

Object from_scalar(Scalar value);

// The one object for each dtype.
extern std::array<PyObject*, kDTypeCount> dtype_objects;
// Also takes Python's bool, int and float.
bool as_dtype(PyObject* object, DType& out);
inline Object from_dtype(DType dtype) { return Object::borrow(dtype_objects[static_cast<size_t>(dtype)]); }

// A device, its name, or the index of an accelerator.
bool as_device(PyObject* object, Device& out);
Object from_device(Device device);
// Where this thread's new tensors go unless a call says, if the program has chosen a place.
std::optional<Device> default_device();

bool as_generator(PyObject* object, Generator*& out);

void add_size_type(PyObject* module);
bool is_size(PyObject* object);
Object from_shape(IntList shape);

}  // namespace eagerly::python
