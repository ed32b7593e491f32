// `tensor[index]`, for reading and writing.
#include <algorithm>

#include "conversions.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/ops/families/copy.h"
#include "eagerly/ops/families/creation.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/view.h"
#include "eagerly/ops/picks.h"
#include "numpy.h"
#include "python_data.h"

namespace eagerly::python {
namespace {

// A view, from which tensors of positions and masks may still pick.
struct Selection {
  Tensor view;
  SmallVector<ops::Pick, 2> picks;
};

// PyTorch reads a list shorter than this as a tuple if it holds anything but numbers.
constexpr Py_ssize_t kLongestListAsTuple = 32;

// Bounds beyond int64 are clipped, as Python does.
[[gnu::always_inline]] inline std::optional<int64_t> slice_bound(PyObject* object) {
  if (object == Py_None) return std::nullopt;
  int64_t bound = 0;
  if (as_small_int(object, bound)) return bound;
  if (PyIndex_Check(object) == 0)
    fail(ErrorKind::kType, "slice indices must be integers or None, not {}", type_name(object));
  bound = parking_at_exit([&] { return PyNumber_AsSsize_t(object, nullptr); });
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

bool is_sequence_index(PyObject* item) {
  return is_tensor(item) || PyList_Check(item) || PyTuple_Check(item) || PyRange_Check(item) || is_numpy_array(item);
}

// Undefined for the items that are not tensors of positions or masks.
Tensor as_index_tensor(PyObject* item) {
  if (PyLong_CheckExact(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis) return {};
  if (is_tensor(item)) {
    const Tensor& tensor = unwrap(item);
    return tensor.rank() > 0 || ops::is_mask(tensor) || is_floating(tensor.dtype()) ? tensor : Tensor();
  }
  if (!PyBool_Check(item) && !is_sequence_index(item) && PyIndex_Check(item) != 0) return {};
  if (!PyBool_Check(item) && !is_sequence_index(item) && !is_numpy_scalar(item)) {
    fail(ErrorKind::kIndex,
         "only integers, slices, ellipsis, None and integer or bool tensors are valid indices (got {})",
         type_name(item));
  }
  Tensor tensor = tensor_from_data(item, std::nullopt, std::nullopt);
  return tensor.numel() == 0 && is_floating(tensor.dtype()) ? convert(tensor, DType::kInt64) : tensor;
}

// How many dimensions an ellipsis stands for.
int64_t unindexed_dims(const Tensor& tensor, std::span<PyObject* const> items, TensorList index_tensors) {
  int64_t indexed = 0;
  bool has_ellipsis = false;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i] == Py_Ellipsis && std::exchange(has_ellipsis, true))
      fail(ErrorKind::kIndex, "an index can only have a single ellipsis");
    if (items[i] == Py_None || items[i] == Py_Ellipsis) continue;
    indexed += index_tensors[i].defined() && ops::is_mask(index_tensors[i]) ? index_tensors[i].rank() : 1;
  }
  if (indexed > tensor.rank()) fail(ErrorKind::kIndex, "too many indices for tensor of dimension {}", tensor.rank());
  return tensor.rank() - indexed;
}

Selection select_each(const Tensor& tensor, std::span<PyObject* const> items) {
  SmallVector<Tensor, 6> index_tensors;
  for (PyObject* item : items) index_tensors.emplace_back(PySlice_Check(item) ? Tensor() : as_index_tensor(item));
  const int64_t skipped = unindexed_dims(tensor, items, index_tensors);
  Selection selection{tensor, {}};
  Tensor& view = selection.view;
  int64_t dim = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    PyObject* item = items[i];
    if (Tensor& index = index_tensors[i]; index.defined()) {
      // A lone truth value adds a dimension, and is a mask over that.
      if (ops::is_mask(index) && index.rank() == 0) {
        view = ops::unsqueeze(view, dim);
        index = ops::unsqueeze(index, 0);
      }
      selection.picks.push_back({dim, index});
      dim += ops::is_mask(index) ? index.rank() : 1;
    } else if (PySlice_Check(item)) {
      if (!is_whole_slice(item)) view = apply_slice(view, dim, item);
      ++dim;
    } else if (item == Py_Ellipsis) {
      dim += skipped;
    } else if (item == Py_None) {
      view = ops::unsqueeze(view, dim++);
    } else {
      int64_t position = 0;
      if (!as_integer(item, position)) fail(ErrorKind::kIndex, "a {} is no valid index", type_name(item));
      view = ops::select(view, dim, position);
    }
  }
  return selection;
}

bool stands_for_a_tuple(PyObject* index) {
  if (!PyList_Check(index) || PyList_GET_SIZE(index) >= kLongestListAsTuple) return false;
  return std::any_of(PySequence_Fast_ITEMS(index), PySequence_Fast_ITEMS(index) + PyList_GET_SIZE(index),
                     [](PyObject* item) {
                       return is_sequence_index(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis;
                     });
}

Selection select_items(const Tensor& tensor, PyObject* index) {
  if (PyTuple_Check(index))
    return select_each(tensor, {PySequence_Fast_ITEMS(index), static_cast<size_t>(PyTuple_GET_SIZE(index))});
  if (stands_for_a_tuple(index)) return select_items(tensor, Object::steal(PyList_AsTuple(index)).get());
  return select_each(tensor, {&index, 1});
}

// Ints and slices alone, one for each of the first dimensions, need no planning. Undefined for any other tuple.
[[gnu::always_inline]] inline Tensor read_plain_tuple(const Tensor& tensor, PyObject* index) {
  const std::span<PyObject* const> items(PySequence_Fast_ITEMS(index), PyTuple_GET_SIZE(index));
  if (std::ssize(items) > tensor.rank()) return {};
  for (PyObject* item : items) {
    if (!PySlice_Check(item) && !PyLong_CheckExact(item)) return {};
  }
  Tensor view;
  int64_t dim = 0;
  for (PyObject* item : items) {
    const Tensor& so_far = view.defined() ? view : tensor;
    if (int64_t position = 0; !PySlice_Check(item) && as_integer(item, position)) {
      view = ops::select(so_far, dim, position);
    } else {
      if (!is_whole_slice(item)) view = apply_slice(so_far, dim, item);
      ++dim;
    }
  }
  return view;
}

[[gnu::noinline]] Tensor read_items(const Tensor& tensor, PyObject* index) {
  if (is_tensor(index) && unwrap(index).dtype() == DType::kInt64 && unwrap(index).rank() > 0 && tensor.rank() > 0 &&
      unwrap(index).device() == tensor.device()) {
    return ops::_take(tensor, 0, unwrap(index));
  }
  Selection selection = select_items(tensor, index);
  if (!selection.picks.empty()) return ops::read_picks(selection.view, selection.picks);
  return selection.view.is(tensor) ? ops::alias(tensor) : std::move(selection.view);
}

void write_items(const Selection& selection, PyObject* value) {
  const Tensor& view = selection.view;
  Value number;
  const bool is_number = !is_tensor(value) && as_number(value, number);
  if (is_number && selection.picks.empty()) {
    ops::fill_(view, number.scalar());
    return;
  }
  Tensor source = is_number          ? ops::new_full(view, {}, number.scalar())
                  : is_tensor(value) ? unwrap(value)
                                     : tensor_from_data(value, view.dtype(), view.device());
  if (!selection.picks.empty()) {
    if (source.rank() == 0) source = convert(source, view.dtype());
    return ops::write_picks(view, selection.picks, source, /*accumulate=*/false);
  }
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
      if (PyTuple_CheckExact(index)) {
        if (Tensor view = read_plain_tuple(tensor, index); view.defined()) return wrap(std::move(view));
      }
    }
    return wrap(read_items(tensor, index));
  });
}

int tensor_setitem(PyObject* self, PyObject* index, PyObject* value) {
  return guarded_status([&] {
    if (value == nullptr) fail(ErrorKind::kType, "Tensor does not support deleting items");
    write_items(select_items(unwrap(self), index), value);
  });
}

}  // namespace eagerly::python
