#include "object.h"

#include <cstring>
#include <new>

#include "eagerly/dispatch/error.h"

namespace eagerly::python {
namespace {

PyObject* out_of_memory_error = nullptr;

PyObject* python_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kIndex: return PyExc_IndexError;
    case ErrorKind::kValue: return PyExc_ValueError;
    case ErrorKind::kType: return PyExc_TypeError;
    case ErrorKind::kNotImplemented: return PyExc_NotImplementedError;
    case ErrorKind::kOutOfMemory: return out_of_memory_error;
    default: return PyExc_RuntimeError;
  }
}

}  // namespace

void add_exceptions(PyObject* module) {
  const char* doc = "A device could not provide the memory that was asked for.";
  out_of_memory_error =
      Object::steal(PyErr_NewExceptionWithDoc("eagerly.OutOfMemoryError", doc, PyExc_RuntimeError, nullptr)).release();
  checked(PyModule_AddObjectRef(module, "OutOfMemoryError", out_of_memory_error));
}

void set_python_error() {
  try {
    throw;
  } catch (const PythonError&) {
    return;
  } catch (const Error& error) {
    PyErr_SetString(python_type(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(out_of_memory_error, "out of memory on the host");
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

PyTypeObject* make_type(PyObject* module, const char* name, size_t size, unsigned flags, PyType_Slot* slots) {
  PyType_Spec spec{name, static_cast<int>(size), 0, flags, slots};
  Object type = Object::steal(PyType_FromSpec(&spec));
  checked(PyModule_AddObjectRef(module, std::strrchr(name, '.') + 1, type.get()));
  return reinterpret_cast<PyTypeObject*>(type.release());
}

}  // namespace eagerly::python
