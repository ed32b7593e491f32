// A tensor as a key, a sequence and a number.
#include "conversions.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/view.h"
#include "tensor_object.h"

namespace eagerly::python {
namespace {

Py_hash_t hash(PyObject* self) {
  return static_cast<Py_hash_t>(reinterpret_cast<uintptr_t>(self) / alignof(max_align_t));
}

Py_ssize_t length(PyObject* self) {
  if (unwrap(self).rank() > 0) return unwrap(self).size(0);
  PyErr_SetString(PyExc_TypeError, "len() of a 0-d tensor");
  return -1;
}

PyObject* iterate(PyObject* self) {
  return guarded([&] {
    if (unwrap(self).rank() == 0) fail(ErrorKind::kType, "iteration over a 0-d tensor");
    return Object::steal(PyObject_GetIter(tuple_of(ops::unbind(unwrap(self)), wrap).get()));
  });
}

int to_bool(PyObject* self) {
  bool truth = false;
  const int status = guarded_status([&] {
    const int64_t count = unwrap(self).numel();
    require(count == 1, "Boolean value of Tensor with {} is ambiguous",
            count == 0 ? "no values" : "more than one value");
    truth = item(unwrap(self)).real() != 0;
  });
  return status < 0 ? status : static_cast<int>(truth);
}

Scalar only_element(PyObject* self) {
  if (unwrap(self).numel() != 1) fail(ErrorKind::kValue, "only one element tensors can be converted to Python scalars");
  return item(unwrap(self));
}

PyObject* to_float(PyObject* self) {
  return guarded([&] { return from_scalar(only_element(self).real()); });
}

PyObject* to_int(PyObject* self) {
  return guarded([&] { return Object::steal(PyNumber_Long(from_scalar(only_element(self)).get())); });
}

PyObject* to_index(PyObject* self) {
  return guarded([&] {
    if (unwrap(self).numel() != 1 || is_floating(unwrap(self).dtype())) {
      fail(ErrorKind::kType, "only integer tensors of a single element can be converted to an index");
    }
    return from_int(item(unwrap(self)).integer());
  });
}

PyObject* positive(PyObject* self) { return Py_NewRef(self); }

}  // namespace

std::vector<PyType_Slot> protocol_slots() {
  return {
      type_slot(Py_tp_hash, hash),
      type_slot(Py_tp_iter, iterate),
      type_slot(Py_mp_length, length),
      type_slot(Py_mp_subscript, tensor_getitem),
      type_slot(Py_mp_ass_subscript, tensor_setitem),
      type_slot(Py_nb_bool, to_bool),
      type_slot(Py_nb_float, to_float),
      type_slot(Py_nb_int, to_int),
      type_slot(Py_nb_index, to_index),
      type_slot(Py_nb_positive, positive),
  };
}

}  // namespace eagerly::python
