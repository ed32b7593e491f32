#include "tensor_object.h"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

#include "collector.h"
#include "conversions.h"
#include "eagerly/ops/families/view.h"
#include "legacy_constructor.h"
#include "op_call.h"
#include "tensor_conversion.h"

namespace eagerly::python {

PyTypeObject* tensor_type = nullptr;

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kSpareLimit = 0;
#else
constexpr size_t kSpareLimit = 4096;
#endif

// Dead objects of the exact type, untracked, each still holding its reference to the type.
std::array<TensorObject*, kSpareLimit + 1> spares;
size_t spare_count = 0;

TensorObject* as_object(PyObject* object) { return reinterpret_cast<TensorObject*>(object); }

// Python 3.11 caches the look-up of a method only on an object that has a dict, so each gets one, and spares keep it.
constexpr bool kKeepsDicts = PY_VERSION_HEX >= 0x030B0000 && PY_VERSION_HEX < 0x030C0000;
const void* keys_of_new_dicts = nullptr;

Object new_dict_if_kept() {
  if (!kKeepsDicts) return {};
  Object dict = Object::steal(PyDict_New());
  keys_of_new_dicts = reinterpret_cast<PyDictObject*>(dict.get())->ma_keys;
  return dict;
}

bool has_unused_dict(const TensorObject* object) {
  return kKeepsDicts && object->dict != nullptr && Py_REFCNT(object->dict) == 1 && PyDict_CheckExact(object->dict) &&
         reinterpret_cast<PyDictObject*>(object->dict)->ma_keys == keys_of_new_dicts;
}

// The references that C++ already holds start to count for the object too.
[[gnu::always_inline]] inline void attach(TensorObject* object, Tensor tensor) {
  tensor.impl()->wrapper = object;
  Py_SET_REFCNT(&object->ob_base, Py_REFCNT(&object->ob_base) + tensor.impl()->references.get() - 1);
  ::new (&object->tensor) Tensor(std::move(tensor));
}

// The tensor must be new, so that nothing else can wrap it while allocation runs the collector.
Object wrap_as(PyTypeObject* type, Tensor tensor) {
  Object object = Object::steal(type->tp_alloc(type, 0));
  attach(as_object(object.get()), std::move(tensor));
  return object;
}

[[gnu::noinline]] Object wrap_without_spare(Tensor tensor) {
  Object dict = new_dict_if_kept();  // first, since the collector can see the object before it has its tensor
  Object object = Object::steal(tensor_type->tp_alloc(tensor_type, 0));
  as_object(object.get())->dict = dict.release();
  // Allocating can run the collector, which may have wrapped the tensor.
  if (void* existing = tensor.impl()->wrapper) return Object::borrow(static_cast<PyObject*>(existing));
  attach(as_object(object.get()), std::move(tensor));
  return object;
}

void dealloc(PyObject* self) {
  TensorObject* object = as_object(self);
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  if (object->tensor.defined()) object->tensor.impl()->wrapper = nullptr;
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  if (!has_unused_dict(object)) Py_CLEAR(object->dict);
  object->tensor = Tensor();
  if (type == tensor_type && spare_count != kSpareLimit && (!kKeepsDicts || object->dict != nullptr)) [[likely]] {
    spares[spare_count++] = object;
    return;
  }
  Py_CLEAR(object->dict);
  type->tp_free(self);
  Py_DECREF(type);
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_object(self)->dict);
  return unwrap(self).defined() ? traverse_from(*unwrap(self).impl(), visit, arg) : 0;
}

int clear(PyObject* self) {
  Py_CLEAR(as_object(self)->dict);
  autograd::drop_references(unwrap(self));
  unwrap(self).impl()->base = Tensor();
  return 0;
}

PyObject* tensor_new(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    Tensor tensor = construct_tensor(args, keywords);
    if (tensor.impl()->wrapper == nullptr) return wrap_as(type, std::move(tensor));
    // A tracer has seen the op's result, which cannot get a second object.
    require(type == tensor_type, "trace: {}() cannot be called while tracing; use as_subclass", type->tp_name);
    return wrap(std::move(tensor));
  });
}

PyObject* make_subclass(PyObject* /*unused*/, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    static std::array<const char*, 4> names = {"cls", "data", "requires_grad", nullptr};
    PyTypeObject* type = nullptr;
    PyObject* data = nullptr;
    int requires_grad = 0;
    if (PyArg_ParseTupleAndKeywords(args, keywords, "O!O!|p:_make_subclass", const_cast<char**>(names.data()),
                                    &PyType_Type, &type, tensor_type, &data, &requires_grad) == 0) {
      throw PythonError();
    }
    if (PyType_IsSubtype(type, tensor_type) == 0)
      fail(ErrorKind::kType, "_make_subclass: {} is no subclass of Tensor", type->tp_name);
    Tensor tensor = make_alias(unwrap(data));
    autograd::set_requires_grad(tensor, requires_grad != 0);
    return wrap_as(type, std::move(tensor));
  });
}

PyMethodDef* all_methods() {
  auto* methods = new std::vector<PyMethodDef>;  // the type refers to it for good
  for (const PyMethodDef* table : {method_table(), tensor_methods(), conversion_methods()}) {
    for (; table->ml_name != nullptr; ++table) methods->push_back(*table);
  }
  methods->push_back(method_def("_make_subclass", make_subclass, METH_VARARGS | METH_KEYWORDS | METH_STATIC,
                                "An instance of a subclass that shares the elements of `data`, without its history."));
  methods->push_back(new_method());
  methods->emplace_back();
  return methods->data();
}

}  // namespace

const Tensor& expect_tensor(PyObject* object, const char* what) {
  if (!is_tensor(object)) fail(ErrorKind::kType, "{} must be a Tensor, not {}", what, type_name(object));
  return unwrap(object);
}

Object wrap(Tensor tensor) {
  if (!tensor.defined()) return Object::none();
  if (void* existing = tensor.impl()->wrapper) return Object::borrow(static_cast<PyObject*>(existing));
  if (spare_count == 0) [[unlikely]] {
    return wrap_without_spare(std::move(tensor));
  }
  TensorObject* object = spares[--spare_count];
  Py_SET_REFCNT(&object->ob_base, 1);
  attach(object, std::move(tensor));
  PyObject_GC_Track(object);
  return Object::steal(&object->ob_base);
}

void rebind(PyObject* object, const Tensor& value) {
  if (unwrap(object).is(value)) return;
  Tensor replacement = make_alias(value);
  replacement.impl()->base = value.base();
  replacement.impl()->untracked_view = value.impl()->untracked_view;
  if (autograd::Node* node = autograd::grad_fn(value)) {
    autograd::set_history(replacement, *node, autograd::state_of(value)->slot);
  } else if (autograd::requires_grad(value)) {
    const ScopedMode recording(kNoGrad, false);
    replacement = ops::alias(value);
  }
  // The old tensor's other holders stop counting as references to the object.
  const Tensor old = std::move(as_object(object)->tensor);
  old.impl()->wrapper = nullptr;
  Py_SET_REFCNT(object, Py_REFCNT(object) - (old.impl()->references.get() - 1));
  attach(as_object(object), std::move(replacement));
}

void add_tensor_type(PyObject* module) {
  static std::array<PyMemberDef, 3> members = {{
      {"__dictoffset__", T_PYSSIZET, offsetof(TensorObject, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY, nullptr},
      {},
  }};
  std::vector<PyType_Slot> slots = operator_slots();
  std::ranges::copy(protocol_slots(), std::back_inserter(slots));
  slots.insert(slots.end(), {
                                type_slot(Py_tp_doc, const_cast<char*>("A strided array of one dtype on one device.")),
                                type_slot(Py_tp_new, tensor_new),
                                type_slot(Py_tp_dealloc, dealloc),
                                type_slot(Py_tp_traverse, traverse),
                                type_slot(Py_tp_clear, clear),
                                type_slot(Py_tp_members, members.data()),
                                type_slot(Py_tp_methods, all_methods()),
                                type_slot(Py_tp_getset, tensor_attributes()),
                                {},
                            });
  tensor_type =
      make_type(module, "eagerly.Tensor", sizeof(TensorObject), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots.data());
}

}  // namespace eagerly::python
