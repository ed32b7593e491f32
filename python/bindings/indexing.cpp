// `tensor[index]`, for reading and writing.
#include "eagerly/ops/families/indexing.h"
#include "conversions.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/ops/families/copy.h"
#include "eagerly/ops/families/view.h"
#include "numpy.h"
#include "python_data.h"

namespace eagerly::python {
namespace {

// A view, from which at most one tensor of positions is still to pick along a dimension.
struct Selection {
  Tensor view;
  Tensor positions;
  int64_t dim = 0;
};

[[noreturn]] void fail_as_advanced(const char* what) {
  fail(ErrorKind::kNotImplemented,
       "{} is not supported; an index can hold ints, slices, None, ... and, for reading, one "
       "tensor or list of integers",
       what);
}

// Bounds beyond int64 are clipped, as Python does.
[[gnu::always_inline]] inline std::optional<int64_t> slice_bound(PyObject* object) {
  if (object == Py_None) return std::nullopt;
  int64_t bound = 0;
  if (as_small_int(object, bound)) return bound;
  if (PyIndex_Check(object) == 0)
    fail(ErrorKind::kType, "slice indices must be integers or None, not {}", type_name(object));
  bound = PyNumber_AsSsize_t(object, nullptr);
  if (bound == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return bound;
}

[[gnu::always_inline]] inline Tensor apply_slice(const Tensor& tensor, int64_t dim, PyObject* object) {
  const auto* slice = reinterpret_cast<PySliceObject*>(object);
  return ops::slice(tensor, dim, slice_bound(slice->start), slice_bound(slice->stop),
                    slice_bound(slice->step).value_or(1));
}

bool is_whole_slice(PyObject* object) {
  const auto* slice = reinterpret_cast<PySliceObject*>(object);
  return slice->start == Py_None && slice->stop == Py_None && slice->step == Py_None;
}

Tensor as_positions(PyObject* item, Device device) {
  if (!is_tensor(item) && !PyBool_Check(item) && !PyList_Check(item) && !PyTuple_Check(item) && !PyRange_Check(item) &&
      !is_numpy_array(item)) {
    fail(ErrorKind::kIndex, "only integers, slices, ellipsis, None and integer tensors are valid indices (got {})",
         type_name(item));
  }
  Tensor positions = is_tensor(item) ? unwrap(item) : tensor_from_data(item, std::nullopt, std::nullopt);
  if (positions.dtype() == DType::kBool || positions.dtype() == DType::kUInt8) fail_as_advanced("indexing with a mask");
  if (is_floating(positions.dtype()) && (is_tensor(item) || positions.numel() > 0)) {
    fail(ErrorKind::kIndex, "tensors used as indices must be integers, got {}", positions.dtype());
  }
  return convert(positions, DType::kInt64, device);
}

// How many dimensions an ellipsis stands for.
int64_t unindexed_dims(const Tensor& tensor, std::span<PyObject* const> items) {
  int64_t indexed = 0;
  bool has_ellipsis = false;
  for (PyObject* item : items) {
    if (item == Py_Ellipsis && std::exchange(has_ellipsis, true))
      fail(ErrorKind::kIndex, "an index can only have a single ellipsis");
    if (item != Py_None && item != Py_Ellipsis && !PyBool_Check(item)) ++indexed;
  }
  if (indexed > tensor.rank()) fail(ErrorKind::kIndex, "too many indices for tensor of dimension {}", tensor.rank());
  return tensor.rank() - indexed;
}

Selection select_items(const Tensor& tensor, PyObject* index) {
  const std::span<PyObject* const> items =
      PyTuple_Check(index) ? std::span<PyObject* const>(PySequence_Fast_ITEMS(index), PyTuple_GET_SIZE(index))
                           : std::span<PyObject* const>(&index, 1);
  const int64_t skipped = unindexed_dims(tensor, items);
  Selection selection{tensor, Tensor()};
  Tensor& view = selection.view;
  int64_t dim = 0;
  for (PyObject* item : items) {
    int64_t position = 0;
    if (PySlice_Check(item)) {
      if (!is_whole_slice(item)) view = apply_slice(view, dim, item);
      ++dim;
    } else if (item == Py_Ellipsis) {
      dim += skipped;
    } else if (item == Py_None) {
      view = ops::unsqueeze(view, dim++);
    } else if ((!is_tensor(item) || (unwrap(item).rank() == 0 && unwrap(item).dtype() != DType::kUInt8)) &&
               as_integer(item, position)) {
      view = ops::select(view, dim, position);
    } else {
      Tensor positions = as_positions(item, tensor.device());
      if (selection.positions.defined()) fail_as_advanced("indexing with several tensors or lists");
      selection.positions = std::move(positions);
      selection.dim = dim++;
    }
  }
  return selection;
}

[[gnu::noinline]] Tensor read_items(const Tensor& tensor, PyObject* index) {
  Selection selection = select_items(tensor, index);
  if (selection.positions.defined()) return ops::_take(selection.view, selection.dim, selection.positions);
  return selection.view.is(tensor) ? ops::alias(tensor) : std::move(selection.view);
}

void write_items(const Tensor& view, PyObject* value) {
  if (Value number; !is_tensor(value) && as_number(value, number)) {
    ops::fill_(view, number.scalar());
    return;
  }
  Tensor source = is_tensor(value) ? unwrap(value) : tensor_from_data(value, view.dtype(), view.device());
  // As in NumPy, the value may have leading dimensions of size one to spare.
  while (source.rank() > view.rank() && source.size(0) == 1) source = ops::select(source, 0, 0);
  ops::copy_(view, source);
}

}  // namespace

PyObject* tensor_getitem(PyObject* self, PyObject* index) {
  return guarded([&] {
    const Tensor& tensor = unwrap(self);
    if (tensor.rank() > 0) [[likely]] {
      if (int64_t position = 0; as_small_int(index, position)) return wrap(ops::select(tensor, 0, position));
      if (PySlice_Check(index)) return wrap(apply_slice(tensor, 0, index));
    }
    return wrap(read_items(tensor, index));
  });
}

int tensor_setitem(PyObject* self, PyObject* index, PyObject* value) {
  return guarded_status([&] {
    if (value == nullptr) fail(ErrorKind::kType, "Tensor does not support deleting items");
    const Selection selection = select_items(unwrap(self), index);
    if (selection.positions.defined()) fail_as_advanced("writing through a tensor or list of indices");
    write_items(selection.view, value);
  });
}

}  // namespace eagerly::python
