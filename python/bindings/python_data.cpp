#include "python_data.h"

#include <map>

#include "conversions.h"
#include "eagerly/autograd/history.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/interceptor.h"
#include "numpy.h"
#include "out_of_scope.h"
#include "pinning.h"

namespace eagerly::python {
namespace {

// Reads nested sequences into a flat list of numbers. The first path to a number fixes the shape.
class Flattener {
 public:
  explicit Flattener(std::optional<DType> dtype) : chosen_(dtype) {}

  void read(PyObject* object, size_t depth) {
    // A float dtype can hold ints that int64 cannot.
    if (PyLong_Check(object) && chosen_ && is_floating(*chosen_)) {
      return add_number(call_python(PyNumber_Float, object).get(), depth);
    }
    if (PyFloat_CheckExact(object) || PyLong_Check(object)) return add_number(object, depth);
    if (PyList_Check(object) || PyTuple_Check(object)) return read_sequence(object, depth);
    if (is_tensor(object)) return read_tensor(make_alias(unwrap(object)), depth);
    if (is_numpy_array(object) || is_numpy_scalar(object)) return read_tensor(readable_array(object), depth);
    if (PyFloat_Check(object)) return add_number(object, depth);
    if (PyComplex_Check(object)) refuse_complex("tensor()");
    if (PySequence_Check(object) == 0 || PyUnicode_Check(object) || PyBytes_Check(object)) {
      fail(ErrorKind::kType, "tensor(): the data must be numbers in nested sequences, got {}", type_name(object));
    }
    read_sequence(call_python(PySequence_List, object).get(), depth);
  }

  Tensor finish() {
    const DType dtype = chosen_ ? *chosen_ : inferred_.value_or(default_dtype());
    Tensor tensor = allocate_tensor(shape_, dtype, Device());
    const HostElements elements(tensor, Access::kWrite);
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      if (!is_floating(dtype)) require_fits("tensor()", numbers_[i], dtype);
      numbers_[i].store(elements.address(i), dtype);
    }
    return tensor;
  }

 private:
  void note_dtype(DType dtype) { inferred_ = promote_types(inferred_.value_or(dtype), dtype); }

  void note_length(size_t depth, int64_t length) {
    if (depth == shape_.size() && !is_shape_complete_) {
      if (depth == kMaxRank)
        fail(ErrorKind::kValue, "tensor(): the data has too many dimensions; the limit is {}", kMaxRank);
      shape_.push_back(length);
      if (length == 0) complete_shape();
    }
    if (depth >= shape_.size())
      fail(ErrorKind::kValue, "tensor(): expected a number at depth {}, got a sequence", depth);
    if (shape_[depth] != length) {
      fail(ErrorKind::kValue, "tensor(): expected sequence of length {} at dim {} (got {})", shape_[depth], depth,
           length);
    }
  }

  // Lists that hold one list many times can stand for more numbers than fit in memory, which then fails at once.
  void complete_shape() {
    is_shape_complete_ = true;
    require_valid_sizes(shape_);
    size_t count = 1;
    for (const int64_t size : shape_) count *= static_cast<size_t>(size);
    numbers_.reserve(count);
  }

  void note_leaf(size_t depth) {
    if (!is_shape_complete_) complete_shape();
    if (depth != shape_.size())
      fail(ErrorKind::kValue, "tensor(): expected a sequence at depth {}, got a number", depth);
  }

  void add_number(PyObject* object, size_t depth) {
    Value number{};
    as_number(object, number);
    note_leaf(depth);
    note_dtype(number.scalar().natural_dtype());
    numbers_.push_back(number.scalar());
  }

  void read_sequence(PyObject* sequence, size_t depth) {
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(sequence);
    note_length(depth, length);
    for (Py_ssize_t i = 0; i < length; ++i) {
      // Reading an item can run code that changes the list.
      note_length(depth, PySequence_Fast_GET_SIZE(sequence));
      const Object item = Object::borrow(PySequence_Fast_GET_ITEM(sequence, i));
      if (numbers_.empty() && without_numbers_.contains({item.get(), depth})) continue;
      read(item.get(), depth + 1);
      if (numbers_.empty()) without_numbers_.emplace(std::pair(item.get(), depth), Object::borrow(item.get()));
    }
  }

  void read_tensor(const Tensor& tensor, size_t depth) {
    for (const int64_t size : tensor.shape()) {
      note_length(depth++, size);
      if (size == 0) break;
    }
    if (tensor.numel() > 0) note_leaf(depth);
    note_dtype(tensor.dtype());
    const HostElements elements(tensor.is_contiguous() ? tensor : copy_of(tensor, tensor.dtype(), Device()));
    for (int64_t i = 0; i < tensor.numel(); ++i) numbers_.push_back(elements[i]);
  }

  std::optional<DType> chosen_;
  std::optional<DType> inferred_;
  Shape shape_;
  bool is_shape_complete_ = false;
  SmallVector<Scalar, 32> numbers_;
  // By depth. Met again, such an item has nothing new to say, and its repeats can be nested without end.
  std::map<std::pair<PyObject*, size_t>, Object> without_numbers_;
};

Object list_from(const HostElements& elements, int64_t dim, int64_t position) {
  const Tensor& tensor = elements.tensor();
  if (dim == tensor.rank()) return from_scalar(elements[position]);
  Object list = Object::steal(PyList_New(tensor.size(dim)));
  for (int64_t i = 0; i < tensor.size(dim); ++i) {
    PyList_SET_ITEM(list.get(), i, list_from(elements, dim + 1, position + i * tensor.stride(dim)).release());
  }
  return list;
}

template <typename T>
std::optional<T> optional_argument(bool (*read)(PyObject*, T&), PyObject* object, const char* name) {
  if (object == Py_None) return std::nullopt;
  T value{};
  if (!read(object, value))
    fail(ErrorKind::kType, "tensor(): argument '{}' must be eagerly.{}, not {}", name, name, type_name(object));
  return value;
}

// A contiguous copy without history, made by an op if a tracer is watching.
Tensor visible_copy(const Tensor& source, DType dtype, Device device) {
  if ((this_thread.modes & kIntercepted) == 0) return copy_of(source, dtype, device);
  const ScopedMode no_grad(kNoGrad, true);
  return op_named("_to_copy")(
      {Value(source), Value(dtype), Value(device), Value(std::string_view("contiguous_format"))});
}

PyObject* make_tensor(PyObject* /*module*/, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    static std::array<const char*, 6> names = {"data", "dtype", "device", "requires_grad", "pin_memory", nullptr};
    PyObject* data = nullptr;
    PyObject* dtype = Py_None;
    PyObject* device = Py_None;
    PyObject* requires_grad = Py_False;
    int pin_memory = 0;
    if (PyArg_ParseTupleAndKeywords(args, keywords, "O|$OOO!p:tensor", const_cast<char**>(names.data()), &data, &dtype,
                                    &device, &PyBool_Type, &requires_grad, &pin_memory) == 0) {
      throw PythonError();
    }
    const std::optional<Device> place =
        device == Py_None ? default_device() : optional_argument(as_device, device, "device");
    Tensor tensor = tensor_from_data(data, optional_argument(as_dtype, dtype, "dtype"), place);
    if (pin_memory != 0) tensor = move_to_pinned(tensor, /*has_values=*/true);
    if (requires_grad == Py_True) autograd::set_requires_grad(tensor, true);
    return wrap(std::move(tensor));
  });
}

}  // namespace

Tensor tensor_from_data(PyObject* data, std::optional<DType> dtype, std::optional<Device> device) {
  if (is_tensor(data) || (!PyList_CheckExact(data) && is_numpy_array(data))) {
    const Tensor source = is_tensor(data) ? unwrap(data) : readable_array(data);
    return visible_copy(source, dtype.value_or(source.dtype()), device.value_or(source.device()));
  }
  Flattener flattener(dtype);
  flattener.read(data, 0);
  Tensor tensor = [&] {
    const ScopedMode unwatched(kIntercepted, false);
    return flattener.finish();
  }();
  Interceptor::report(Interceptor::Touch::kMadeFromData, tensor);
  return device.value_or(Device()) == Device() ? tensor : visible_copy(tensor, tensor.dtype(), *device);
}

// An alias, since making lists can run the collector, and so code that replaces the tensor's data.
Object to_list(const Tensor& tensor) { return list_from(HostElements(make_alias(tensor)), 0, 0); }

PyMethodDef tensor_function() {
  return method_def("tensor", make_tensor, METH_VARARGS | METH_KEYWORDS,
                    "tensor(data, *, dtype=None, device=None, requires_grad=False, pin_memory=False)\n\n"
                    "A tensor with a copy of a number, nested sequences of numbers, an array or a tensor.");
}

}  // namespace eagerly::python
