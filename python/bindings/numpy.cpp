#include "numpy.h"

#include <bit>
#include <memory>

#include "conversions.h"
#include "eagerly/dispatch/interceptor.h"
#include "eagerly/dispatch/overlap.h"
#include "out_of_scope.h"

namespace eagerly::python {
namespace {

constexpr std::array<const char*, kDTypeCount> kTypeCodes = {"b1", "u1", "i1", "i2", "i4", "i8", "f2", "", "f4", "f8"};
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

// Null until the program has imported NumPy, before which nothing can be an array.
PyTypeObject* numpy_type(const char* name, PyTypeObject*& cached) {
  if (cached != nullptr) return cached;
  static PyObject* const module_name = Object::steal(PyUnicode_InternFromString("numpy")).release();
  PyObject* numpy = PyDict_GetItem(PyImport_GetModuleDict(), module_name);
  PyObject* type =
      numpy != nullptr && PyModule_Check(numpy) ? PyDict_GetItemString(PyModule_GetDict(numpy), name) : nullptr;
  if (type != nullptr && PyType_Check(type)) cached = reinterpret_cast<PyTypeObject*>(Py_NewRef(type));
  return cached;
}

DType dtype_of(PyObject* array) {
  const Object dtype = attribute(array, "dtype");
  const Object spelling = attribute(dtype.get(), "str");
  const std::string_view code = utf8(spelling.get());
  if (code.substr(1, 1) == "c") refuse_complex("the NumPy array is complex");
  for (size_t i = 0; i < kDTypeCount; ++i) {
    if (code.substr(1) != kTypeCodes[i]) continue;
    if (code[0] != '|' && code[0] != kNativeOrder) {
      fail(ErrorKind::kValue, "from_numpy: the array's byte order is not native; copy it with eagerly.tensor()");
    }
    return static_cast<DType>(i);
  }
  fail(ErrorKind::kType,
       "can't convert a NumPy array of type {}; the supported types are float64, float32, float16, "
       "int64, int32, int16, int8, uint8 and bool",
       utf8(call_python(PyObject_Str, dtype.get()).get()));
}

}  // namespace

bool is_numpy_array(PyObject* object) {
  static PyTypeObject* cached = nullptr;
  return numpy_type("ndarray", cached) != nullptr && PyObject_TypeCheck(object, cached);
}

bool is_numpy_scalar(PyObject* object) {
  static PyTypeObject* cached = nullptr;
  return numpy_type("generic", cached) != nullptr && PyObject_TypeCheck(object, cached);
}

Tensor share_array(PyObject* array) {
  if (!is_numpy_array(array)) fail(ErrorKind::kType, "from_numpy: expected np.ndarray (got {})", type_name(array));
  const DType dtype = dtype_of(array);
  const int64_t size = element_size(dtype);
  Py_buffer buffer;
  checked(parking_at_exit([&] { return PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES); }));
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);

  const auto refuse = [](const char* cause) {
    fail(ErrorKind::kValue, "from_numpy: {}; copy the array with eagerly.tensor()", cause);
  };
  if (buffer.len > 0 && reinterpret_cast<uintptr_t>(buffer.buf) % size != 0) refuse("the array is not aligned");
  Shape shape;
  Shape strides;
  for (int dim = 0; dim < buffer.ndim; ++dim) {
    const int64_t stride = buffer.strides[dim];
    const bool matters = buffer.shape[dim] > 1 && buffer.len > 0;
    if (matters && stride < 0) refuse("negative strides are not supported");
    if (matters && stride % size != 0) refuse("a stride is not a multiple of the element size");
    shape.push_back(buffer.shape[dim]);
    strides.push_back(std::abs(stride) / size);
  }
  const auto let_go = [](void* owner) { Py_DECREF(static_cast<PyObject*>(owner)); };
  Ref<Storage> storage =
      Storage::borrow(buffer.buf, extent(shape, strides) * size, Device(), let_go, array, buffer.readonly == 0);
  Py_INCREF(array);
  Tensor tensor = tensor_over(std::move(storage), dtype, Device(), shape, strides, 0);
  Interceptor::report(Interceptor::Touch::kMadeFromData, tensor);
  return tensor;
}

Tensor readable_array(PyObject* array) {
  const Object numpy = call_python(PyImport_ImportModule, "numpy");
  const Object native = call_python(PyObject_CallMethod, attribute(array, "dtype").get(), "newbyteorder", "s", "=");
  return share_array(call_python(PyObject_CallMethod, numpy.get(), "require", "OOs", array, native.get(), "AC").get());
}

std::pair<Object, Object> export_memory(const Tensor& tensor) {
  if (!backend_of(tensor.device()).has_host_memory()) {
    fail(ErrorKind::kType, "can't convert a tensor on the device {} to NumPy; copy it to the host with .cpu() first",
         tensor.device());
  }
  if (tensor.dtype() == DType::kBFloat16)
    fail(ErrorKind::kType, "NumPy has no bfloat16; convert the tensor with .float() first");
  const Tensor fixed = make_alias(tensor);
  auto pin = std::make_unique<Pin>(fixed.storage(), Access::kWrite);
  const int64_t size = element_size(fixed.dtype());
  const Object address = Object::steal(PyLong_FromVoidPtr(static_cast<char*>(pin->memory()) + fixed.offset() * size));
  const auto unpin = [](PyObject* capsule) { delete static_cast<Pin*>(PyCapsule_GetPointer(capsule, nullptr)); };
  Object keeper = Object::steal(PyCapsule_New(pin.get(), nullptr, unpin));
  static_cast<void>(pin.release());

  const Object shape = tuple_of(fixed.shape(), from_int);
  const Object strides = tuple_of(fixed.strides(), [size](int64_t stride) { return from_int(stride * size); });
  const std::string code = kNativeOrder + std::string(kTypeCodes[static_cast<size_t>(fixed.dtype())]);
  Object interface = Object::steal(Py_BuildValue("{sisOsOsss(OO)}", "version", 3, "shape", shape.get(), "strides",
                                                 strides.get(), "typestr", code.c_str(), "data", address.get(),
                                                 fixed.storage().is_writable() ? Py_False : Py_True));
  return {std::move(interface), std::move(keeper)};
}

}  // namespace eagerly::python
