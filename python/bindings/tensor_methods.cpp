// The methods of Tensor that are not ops.
#include "conversions.h"
#include "eagerly/autograd/history.h"
#include "eagerly/dispatch/copy.h"
#include "hook_objects.h"
#include "python_data.h"

namespace eagerly::python {
namespace {

template <auto kMethod>
PyMethodDef without_arguments(const char* name, const char* doc) {
  const PyCFunction call = [](PyObject* self, PyObject* /*unused*/) {
    return guarded([&] { return kMethod(unwrap(self)); });
  };
  return {name, call, METH_NOARGS, doc};
}

// For a method with one optional argument, which is null when absent.
template <auto kMethod, const char* const& kKeyword>
PyObject* with_option(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    const Py_ssize_t named = keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0;
    if (count + named > 1 || (named == 1 && utf8(PyTuple_GET_ITEM(keywords, 0)) != kKeyword)) {
      fail(ErrorKind::kType, "this method takes only the argument '{}'", kKeyword);
    }
    return kMethod(unwrap(self), count + named == 1 ? args[0] : nullptr);
  });
}

constexpr const char* kDim = "dim";
constexpr const char* kRequiresGrad = "requires_grad";

int64_t existing_dim(const char* method, const Tensor& self, PyObject* object) {
  int64_t dim = 0;
  if (!as_integer(object, dim))
    fail(ErrorKind::kType, "{}(): argument 'dim' must be int, not {}", method, type_name(object));
  if (self.rank() == 0)
    fail(ErrorKind::kIndex, "{}: Dimension specified as {} but tensor has no dimensions", method, dim);
  return wrap_dim(method, dim, self.rank());
}

Object size(const Tensor& self, PyObject* dim) {
  return dim == nullptr || dim == Py_None ? from_shape(self.shape())
                                          : from_int(self.size(existing_dim("size", self, dim)));
}

Object stride(const Tensor& self, PyObject* dim) {
  if (dim == nullptr || dim == Py_None) return tuple_of(Shape(self.strides()), from_int);
  return from_int(self.stride(existing_dim("stride", self, dim)));
}

Object require_grad(const Tensor& self, PyObject* flag) {
  if (flag != nullptr && !PyBool_Check(flag))
    fail(ErrorKind::kType, "requires_grad_(): the flag must be bool, not {}", type_name(flag));
  autograd::set_requires_grad(self, flag != Py_False);
  return wrap(self);
}

Object rank(const Tensor& self) { return from_int(self.rank()); }
Object numel(const Tensor& self) { return from_int(self.numel()); }
Object bytes_per_element(const Tensor& self) { return from_int(element_size(self.dtype())); }
Object storage_offset(const Tensor& self) { return from_int(self.offset()); }
Object is_floating_point(const Tensor& self) { return from_bool(is_floating(self.dtype())); }
Object is_inference(const Tensor& self) { return from_bool(self.impl()->is_inference); }
Object only_item(const Tensor& self) { return from_scalar(item(self)); }

Object data_ptr(const Tensor& self) {
  if (!backend_of(self.device()).has_memory()) return from_int(0);
  const Pin pin(self.storage(), Access::kRead);
  return from_int(reinterpret_cast<intptr_t>(pin.memory()) + self.offset() * element_size(self.dtype()));
}

Object retain_grad(const Tensor& self) {
  autograd::retain_grad(self);
  return Object::none();
}

Object detach_in_place(const Tensor& self) {
  autograd::detach_in_place(self);
  return wrap(self);
}

PyObject* register_hook(PyObject* self, PyObject* hook) {
  return guarded([&] { return add_tensor_hook(unwrap(self), hook); });
}

PyObject* register_post_accumulate_hook(PyObject* self, PyObject* hook) {
  return guarded([&] { return add_leaf_hook(unwrap(self), hook); });
}

}  // namespace

PyMethodDef* tensor_methods() {
  static PyMethodDef methods[] = {
      fastcall_def("size", with_option<size, kDim>, "The shape, or the size of one dimension."),
      fastcall_def("stride", with_option<stride, kDim>, "The strides in elements, or that of one dimension."),
      fastcall_def("requires_grad_", with_option<require_grad, kRequiresGrad>,
                   "Sets requires_grad, and returns the tensor."),
      without_arguments<rank>("dim", "The number of dimensions."),
      without_arguments<rank>("ndimension", "The number of dimensions."),
      without_arguments<numel>("numel", "The number of elements."),
      without_arguments<numel>("nelement", "The number of elements."),
      without_arguments<bytes_per_element>("element_size", "The size of an element in bytes."),
      without_arguments<storage_offset>("storage_offset", "Where the first element is in the storage, in elements."),
      without_arguments<data_ptr>("data_ptr", "The address of the first element."),
      without_arguments<is_floating_point>("is_floating_point", "Whether the dtype is a floating point one."),
      without_arguments<is_inference>("is_inference", "Whether its memory was allocated in `inference_mode`."),
      without_arguments<only_item>("item", "The only element, as a Python number."),
      without_arguments<to_list>("tolist", "The elements, as nested lists of Python numbers."),
      without_arguments<retain_grad>("retain_grad", "Makes backward fill `.grad`, although this is no leaf."),
      without_arguments<detach_in_place>("detach_", "Forgets the tensor's history, and returns it."),
      {"register_hook", register_hook, METH_O,
       "Calls `hook(grad)` in backward; a tensor that it returns replaces the gradient."},
      {"register_post_accumulate_grad_hook", register_post_accumulate_hook, METH_O,
       "Calls `hook(leaf)` whenever backward has added to this leaf's `.grad`."},
      {},
  };
  return methods;
}

}  // namespace eagerly::python
