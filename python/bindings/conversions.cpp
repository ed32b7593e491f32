#include "conversions.h"

#include "eagerly/dispatch/copy.h"
#include "numpy.h"
#include "out_of_scope.h"

namespace eagerly::python {
namespace {

int64_t to_int64(PyObject* number) {
  int overflow = 0;
  const int64_t value = parking_at_exit([&] { return PyLong_AsLongLongAndOverflow(number, &overflow); });
  if (overflow != 0) PyErr_SetString(PyExc_OverflowError, "the Python int is too large: it overflows int64");
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

// Every array claims to be an index, and only these are.
bool is_integer_array_of_rank_zero(PyObject* array) {
  const Object kind = attribute(attribute(array, "dtype").get(), "kind");
  return to_int64(attribute(array, "ndim").get()) == 0 && (utf8(kind.get()) == "i" || utf8(kind.get()) == "u");
}

}  // namespace

std::array<PyObject*, kDTypeCount> dtype_objects;

bool as_rare_integer(PyObject* object, int64_t& out) {
  if (is_tensor(object)) {
    const Tensor& tensor = unwrap(object);
    if (tensor.numel() != 1 || !is_in(tensor.dtype(), EG_DTYPES_INT)) return false;
    out = item(tensor).integer();
    return true;
  }
  if (PyBool_Check(object) || PyIndex_Check(object) == 0) return false;
  if (is_numpy_array(object) && !is_integer_array_of_rank_zero(object)) return false;
  out = to_int64(object);
  return true;
}

bool as_rare_number(PyObject* object, Value& out) {
  if (PyBool_Check(object)) {
    out = Value(object == Py_True);
  } else if (PyLong_Check(object)) {
    out = Value(to_int64(object));
  } else if (PyFloat_Check(object)) {
    out = Value(PyFloat_AS_DOUBLE(object));
  } else if (is_numpy_scalar(object)) {
    const Object plain = call_method(object, "item");
    return !is_numpy_scalar(plain.get()) && as_number(plain.get(), out);
  } else if (PyComplex_Check(object)) {
    refuse_complex("a complex number was given");
  } else {
    return false;
  }
  return true;
}

Object from_scalar(Scalar value) {
  if (value.is_floating()) return Object::steal(PyFloat_FromDouble(value.real()));
  return value.is_bool() ? from_bool(value.integer() != 0) : from_int(value.integer());
}

bool as_dtype(PyObject* object, DType& out) {
  for (size_t i = kDTypeCount; i-- > 0;) {
    if (object != dtype_objects[i]) continue;
    out = static_cast<DType>(i);
    return true;
  }
  for (const auto& [type, dtype] :
       {std::pair{&PyFloat_Type, DType::kFloat64}, {&PyLong_Type, DType::kInt64}, {&PyBool_Type, DType::kBool}}) {
    if (object != reinterpret_cast<PyObject*>(type)) continue;
    out = dtype;
    return true;
  }
  refuse_placeholder_dtype(object);
  return false;
}

}  // namespace eagerly::python
