// eagerly.Size, the tuple that a shape is.
#include "conversions.h"

namespace eagerly::python {
namespace {

PyTypeObject* size_type = nullptr;

Shape sizes_in(PyObject* tuple) {
  Shape sizes(PyTuple_GET_SIZE(tuple));
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!as_integer(PyTuple_GET_ITEM(tuple, i), sizes[i])) {
      fail(ErrorKind::kType, "Size() takes an iterable of 'int' (item {} is '{}')", i,
           type_name(PyTuple_GET_ITEM(tuple, i)));
    }
  }
  return sizes;
}

// Takes what one of tuple's own slots returned.
PyObject* as_size(PyObject* tuple) {
  return guarded([&] { return from_shape(sizes_in(Object::steal(tuple).get())); });
}

PyObject* size_new(PyTypeObject* /*type*/, PyObject* args, PyObject* keywords) {
  return as_size(PyObject_Call(reinterpret_cast<PyObject*>(&PyTuple_Type), args, keywords));
}

PyObject* subscript(PyObject* self, PyObject* index) {
  PyObject* found = PyTuple_Type.tp_as_mapping->mp_subscript(self, index);
  return PySlice_Check(index) ? as_size(found) : found;
}

PyObject* concatenate(PyObject* self, PyObject* other) {
  return as_size(PyTuple_Type.tp_as_sequence->sq_concat(self, other));
}

PyObject* represent(PyObject* self) {
  return guarded(
      [&] { return Object::steal(PyUnicode_FromFormat("eagerly.Size(%s)", to_string(sizes_in(self)).c_str())); });
}

PyObject* numel(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] {
    Object total = from_int(1);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(self); ++i) {
      total = call_python(PyNumber_Multiply, total.get(), PyTuple_GET_ITEM(self, i));
    }
    return total;
  });
}

}  // namespace

bool is_size(PyObject* object) { return Py_IS_TYPE(object, size_type); }

Object from_shape(IntList shape) {
  Object size = Object::steal(size_type->tp_alloc(size_type, std::ssize(shape)));
#if PY_VERSION_HEX >= 0x030E0000
  reinterpret_cast<PyTupleObject*>(size.get())->ob_hash = -1;  // not computed yet
#endif
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i) PyTuple_SET_ITEM(size.get(), i, from_int(shape[i]).release());
  return size;
}

void add_size_type(PyObject* module) {
  static std::array<PyMethodDef, 2> methods = {{{"numel", numel, METH_NOARGS, "The product of the sizes."}, {}}};
  std::array slots = {
      type_slot(Py_tp_base, &PyTuple_Type),
      type_slot(Py_tp_new, size_new),
      type_slot(Py_tp_repr, represent),
      type_slot(Py_mp_subscript, subscript),
      type_slot(Py_sq_concat, concatenate),
      type_slot(Py_tp_methods, methods.data()),
      PyType_Slot{},
  };
  size_type = make_type(module, "eagerly.Size", 0, 0, slots.data());
}

}  // namespace eagerly::python
