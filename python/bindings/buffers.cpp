#include "conversions.h"
#include "eagerly/dispatch/copy.h"
#include "exchange.h"
#include "expected_objects.h"

namespace eagerly::python {
namespace {

PyObject* share_buffer(PyObject* /*module*/, PyObject* args) {
  return guarded([&] {
    PyObject* exporter = nullptr;
    PyObject* dtype_object = nullptr;
    if (PyArg_ParseTuple(args, "OO:share_buffer", &exporter, &dtype_object) == 0) throw PythonError();
    const DType dtype = expect_dtype(dtype_object);
    // While this view lasts, the exporter can neither move its memory nor close.
    Object view = Object::steal(PyMemoryView_FromObject(exporter));
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(view.get());
    const int64_t size = element_size(dtype);
    if (PyBuffer_IsContiguous(&buffer, 'C') == 0 || reinterpret_cast<uintptr_t>(buffer.buf) % size != 0) {
      fail(ErrorKind::kValue, "the buffer is not contiguous, or not aligned for {}; copy it to a bytearray", dtype);
    }
    const auto let_go = [](void* owner) { Py_DECREF(static_cast<PyObject*>(owner)); };
    Ref<Storage> storage = Storage::borrow(buffer.buf, buffer.len, Device(), let_go, view.get(), buffer.readonly == 0);
    view.release();
    return wrap(tensor_over(std::move(storage), dtype, Device(), {buffer.len / size}, {1}, 0));
  });
}

Tensor all_bytes(const Tensor& tensor) {
  return tensor_over(tensor.impl()->storage, DType::kUInt8, tensor.device(),
                     {static_cast<int64_t>(tensor.storage().bytes())}, {1}, 0);
}

PyObject* storage_bytes(PyObject* /*module*/, PyObject* object) {
  return guarded([&] { return wrap(all_bytes(expect_tensor(object, "the argument"))); });
}

PyObject* storage_identity(PyObject* /*module*/, PyObject* object) {
  return guarded([&] { return Object::steal(PyLong_FromVoidPtr(&expect_tensor(object, "the argument").storage())); });
}

PyObject* copy_with_storage(PyObject* /*module*/, PyObject* args) {
  return guarded([&] {
    PyObject* object = nullptr;
    PyObject* copies = nullptr;
    if (PyArg_ParseTuple(args, "O!O!:copy_with_storage", tensor_type, &object, &PyDict_Type, &copies) == 0) {
      throw PythonError();
    }
    const Tensor tensor = make_alias(unwrap(object));
    Storage& storage = tensor.storage();
    const Object key = Object::steal(PyLong_FromVoidPtr(&storage));
    if (checked(PyDict_Contains(copies, key.get())) == 0) {
      const Tensor bytes = all_bytes(tensor);
      // The original is kept too, so that no other storage can get its address.
      const Object pair = tuple_of(std::array{bytes, copy_of(bytes, DType::kUInt8, tensor.device())}, wrap);
      checked(PyDict_SetItem(copies, key.get(), pair.get()));
    }
    const Object entry = call_python(PyObject_GetItem, copies, key.get());
    const Object copy = call_python(PySequence_GetItem, entry.get(), 1);
    const Tensor& bytes = expect_tensor(copy.get(), "a storage's copy");
    return wrap(tensor_over(bytes.impl()->storage, tensor.dtype(), bytes.device(), tensor.shape(), tensor.strides(),
                            tensor.offset()));
  });
}

}  // namespace

PyMethodDef* buffer_functions() {
  static PyMethodDef functions[] = {
      {"share_buffer", share_buffer, METH_VARARGS, "share_buffer(buffer, dtype): a vector over the buffer's memory."},
      {"storage_bytes", storage_bytes, METH_O, "All of a tensor's storage, as a uint8 vector that shares it."},
      {"storage_identity", storage_identity, METH_O, "A number that only tensors of this storage give while it lives."},
      {"copy_with_storage", copy_with_storage, METH_VARARGS,
       "copy_with_storage(tensor, copies): the same view of a copy of its storage, which the dict remembers."},
      {},
  };
  return functions;
}

}  // namespace eagerly::python
