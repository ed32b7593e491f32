#include "object.h"

#include <cstring>
#include <new>

#include "eagerly/dispatch/error.h"

namespace eagerly::python {
namespace {

PyObject* out_of_memory_error = nullptr;
PyObject* out_of_bounds_error = nullptr;
PyObject* linalg_error = nullptr;

PyObject* python_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kIndex: return PyExc_IndexError;
    case ErrorKind::kValue: return PyExc_ValueError;
    case ErrorKind::kType: return PyExc_TypeError;
    case ErrorKind::kNotImplemented: return PyExc_NotImplementedError;
    case ErrorKind::kOutOfMemory: return out_of_memory_error;
    case ErrorKind::kOutOfBounds: return out_of_bounds_error;
    case ErrorKind::kLinAlg: return linalg_error;
    default: return PyExc_RuntimeError;
  }
}

PyObject* add_exception(PyObject* module, const char* name, const char* doc, PyObject* bases) {
  Object type = Object::steal(PyErr_NewExceptionWithDoc(name, doc, bases, nullptr));
  checked(PyModule_AddObjectRef(module, std::strrchr(name, '.') + 1, type.get()));
  return type.release();
}

}  // namespace

void add_exceptions(PyObject* module) {
  out_of_memory_error = add_exception(module, "eagerly.OutOfMemoryError",
                                      "A device could not provide the memory that was asked for.", PyExc_RuntimeError);
  // PyTorch raises one or the other, depending on the op.
  const Object both = Object::steal(PyTuple_Pack(2, PyExc_IndexError, PyExc_RuntimeError));
  out_of_bounds_error = add_exception(module, "eagerly.OutOfBoundsError",
                                      "A tensor of positions holds one that is out of range.", both.get());
  linalg_error = add_exception(module, "eagerly.linalg.LinAlgError",
                               "A matrix is singular, not positive-definite or not finite.", PyExc_RuntimeError);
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
