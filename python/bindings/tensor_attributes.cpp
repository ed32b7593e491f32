#include "conversions.h"
#include "eagerly/ops/families/view.h"
#include "graph_objects.h"

namespace eagerly::python {
namespace {

template <auto kGet>
PyObject* getter(PyObject* self, void* /*closure*/) {
  return guarded([&] { return kGet(unwrap(self)); });
}

// Deleting an attribute sets it to None.
template <auto kSet>
int setter(PyObject* self, PyObject* value, void* /*closure*/) {
  return guarded_status([&] { kSet(unwrap(self), value != nullptr ? value : Py_None); });
}

Object shape(const Tensor& self) { return from_shape(self.shape()); }
Object ndim(const Tensor& self) { return from_int(self.rank()); }
Object dtype(const Tensor& self) { return from_dtype(self.dtype()); }
Object device(const Tensor& self) { return from_device(self.device()); }
Object base(const Tensor& self) { return wrap(self.base()); }
Object version(const Tensor& self) { return from_int(self.version().get()); }
Object data(const Tensor& self) { return wrap(autograd::data_of(self)); }
Object grad(const Tensor& self) { return wrap(autograd::grad_of(self)); }
Object grad_fn(const Tensor& self) { return wrap_node(autograd::grad_fn(self)); }
Object output_nr(const Tensor& self) { return from_int(autograd::edge_of(self).slot); }
Object is_leaf(const Tensor& self) { return from_bool(autograd::grad_fn(self) == nullptr); }
Object requires_grad(const Tensor& self) { return from_bool(autograd::requires_grad(self)); }

Object retains_grad(const Tensor& self) {
  const autograd::State* state = autograd::state_of(self);
  return from_bool(state != nullptr && state->retainer);
}

Object reversed_dims(const Tensor& self) {
  if (self.rank() <= 2) return wrap(ops::t(self));
  Shape dims;
  for (int64_t dim = self.rank(); dim-- > 0;) dims.push_back(dim);
  return wrap(ops::permute(self, dims));
}

Object matrix_transpose(const Tensor& self) {
  if (self.rank() == 0) return wrap(self);
  require(self.rank() >= 2, "mT: expects a matrix or a batch of them, got the shape {}", self.shape());
  return wrap(ops::transpose(self, -2, -1));
}

void set_data(const Tensor& self, PyObject* value) { autograd::set_data(self, expect_tensor(value, "data")); }

void set_grad(const Tensor& self, PyObject* value) {
  autograd::set_grad(self, value == Py_None ? Tensor() : expect_tensor(value, "grad"));
}

void set_requires_grad(const Tensor& self, PyObject* value) {
  require(PyBool_Check(value), "requires_grad must be a bool, not {}", type_name(value));
  autograd::set_requires_grad(self, value == Py_True);
}

}  // namespace

PyGetSetDef* tensor_attributes() {
  static PyGetSetDef attributes[] = {
      {"shape", getter<shape>, nullptr, "The size of each dimension.", nullptr},
      {"ndim", getter<ndim>, nullptr, "The number of dimensions.", nullptr},
      {"dtype", getter<dtype>, nullptr, "The type of the elements.", nullptr},
      {"device", getter<device>, nullptr, "Where the elements are.", nullptr},
      {"T", getter<reversed_dims>, nullptr, "A view with the dimensions reversed.", nullptr},
      {"mT", getter<matrix_transpose>, nullptr, "A view with the last two dimensions swapped.", nullptr},
      {"data", getter<data>, setter<set_data>, "The same elements, out of autograd's sight.", nullptr},
      {"grad", getter<grad>, setter<set_grad>, "The gradient that backward has accumulated, or None.", nullptr},
      {"grad_fn", getter<grad_fn>, nullptr, "The node that made this tensor, or None for a leaf.", nullptr},
      {"output_nr", getter<output_nr>, nullptr, "Which of its node's outputs this tensor is.", nullptr},
      {"is_leaf", getter<is_leaf>, nullptr, "Whether the tensor has no history.", nullptr},
      {"requires_grad", getter<requires_grad>, setter<set_requires_grad>, "Whether ops on it are recorded.", nullptr},
      {"retains_grad", getter<retains_grad>, nullptr, "Whether retain_grad() was called on it.", nullptr},
      {"_base", getter<base>, nullptr, "The tensor that this one is a view of, or None.", nullptr},
      {"_version", getter<version>, nullptr, "How many in-place writes it and its views have had.", nullptr},
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
      {},
  };
  return attributes;
}

}  // namespace eagerly::python
