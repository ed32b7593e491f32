#include "graph_objects.h"

#include <array>

#include "collector.h"
#include "eagerly/autograd/history.h"
#include "eagerly/autograd/hooks.h"
#include "function_node.h"

namespace eagerly::python {
namespace {

using autograd::Node;

// A wrapper in the sense of `Counted`.
struct SharedObject {
  PyObject ob_base;
  Shared* shared;
};

PyTypeObject* node_type = nullptr;
PyTypeObject* handle_type = nullptr;

template <typename T>
T& contents(PyObject* self) {
  return *static_cast<T*>(reinterpret_cast<SharedObject*>(self)->shared);
}

Object wrap_shared(PyTypeObject* type, Ref<Shared> shared) {
  Object object = shared->wrapper == nullptr ? Object::steal(type->tp_alloc(type, 0)) : Object();
  // Allocating can run the collector, which may have wrapped it.
  if (shared->wrapper != nullptr) return Object::borrow(static_cast<PyObject*>(shared->wrapper));
  shared->wrapper = object.get();
  Py_SET_REFCNT(object.get(), Py_REFCNT(object.get()) + shared->references.get() - 1);
  reinterpret_cast<SharedObject*>(object.get())->shared = shared.leak();
  return object;
}

void dealloc(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  if (Shared* shared = reinterpret_cast<SharedObject*>(self)->shared) {
    shared->wrapper = nullptr;
    shared->release();
  }
  type->tp_free(self);
  Py_DECREF(type);
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const Shared* shared = reinterpret_cast<SharedObject*>(self)->shared;
  return shared != nullptr ? traverse_from(*shared, visit, arg) : 0;
}

int clear_node(PyObject* self) {
  contents<Node>(self).drop_references();
  return 0;
}

PyObject* node_name(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] { return Object::steal(PyUnicode_FromString(contents<Node>(self).name().c_str())); });
}

PyObject* represent_node(PyObject* self) {
  return guarded([&] {
    return Object::steal(PyUnicode_FromFormat("<%s object at %p>", contents<Node>(self).name().c_str(), self));
  });
}

PyObject* next_functions(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    return tuple_of(contents<Node>(self).edges, [](const autograd::Edge& edge) {
      return Object::steal(Py_BuildValue("(OI)", wrap_node(edge.node.get()).get(), edge.slot));
    });
  });
}

// Attributes that only some kinds of node have. A Function's node also shows those of its ctx.
PyObject* node_attribute(PyObject* self, PyObject* name) {
  PyObject* found = PyObject_GenericGetAttr(self, name);
  if (found != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return found;
  return guarded([&] {
    if (auto* function = dynamic_cast<FunctionNode*>(&contents<Node>(self))) {
      PyErr_Clear();
      return function->context_attribute(name);
    }
    auto* accumulator = dynamic_cast<autograd::Accumulator*>(&contents<Node>(self));
    if (accumulator == nullptr || PyUnicode_CompareWithASCIIString(name, "variable") != 0) throw PythonError();
    PyErr_Clear();
    return wrap(accumulator->owner());
  });
}

class PythonHook final : public autograd::TensorHook {
 public:
  explicit PythonHook(PyObject* function) : function_(Object::borrow(function)) {}

  Tensor operator()(const Tensor& grad) override {
    const Object function = function_;  // it may remove itself
    const Object result = Object::steal(PyObject_CallOneArg(function.get(), wrap(grad).get()));
    return result.get() == Py_None ? Tensor() : expect_tensor(result.get(), "what a hook returns");
  }
  void visit_references(ReferenceVisitor& visitor) const override { visitor.object(function_.get()); }

  void remove() {
    removed = true;
    function_ = Object();
  }

 private:
  Object function_;
};

int clear_handle(PyObject* self) {
  contents<PythonHook>(self).remove();
  return 0;
}

PyObject* remove_hook(PyObject* self, PyObject* /*unused*/) {
  clear_handle(self);
  Py_RETURN_NONE;
}

PyObject* enter_handle(PyObject* self, PyObject* /*unused*/) { return Py_NewRef(self); }

}  // namespace

Object wrap_node(Node* node) { return node == nullptr ? Object::none() : wrap_shared(node_type, Ref<Shared>(node)); }

Node* unwrap_node(PyObject* object) {
  return Py_IS_TYPE(object, node_type) ? static_cast<Node*>(reinterpret_cast<SharedObject*>(object)->shared) : nullptr;
}

Object add_tensor_hook(const Tensor& tensor, PyObject* function) {
  if (PyCallable_Check(function) == 0)
    fail(ErrorKind::kType, "register_hook: the hook must be callable, got {}", type_name(function));
  const auto hook = make_ref<PythonHook>(function);
  autograd::register_hook(tensor, hook);
  return wrap_shared(handle_type, hook);
}

void add_graph_types(PyObject* module) {
  constexpr unsigned kFlags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  static PyMethodDef node_methods[] = {{"name", node_name, METH_NOARGS, "The name of this step of backward."}, {}};
  static PyGetSetDef node_attributes[] = {{"next_functions", next_functions, nullptr,
                                           "For each input, the node and slot that its gradient goes to.", nullptr},
                                          {}};
  std::array node_slots = {
      type_slot(Py_tp_dealloc, dealloc),         type_slot(Py_tp_traverse, traverse),
      type_slot(Py_tp_clear, clear_node),        type_slot(Py_tp_repr, represent_node),
      type_slot(Py_tp_methods, node_methods),    type_slot(Py_tp_getset, node_attributes),
      type_slot(Py_tp_getattro, node_attribute), PyType_Slot{},
  };
  node_type = make_type(module, "eagerly._C.Node", sizeof(SharedObject), kFlags, node_slots.data());

  static PyMethodDef handle_methods[] = {
      {"remove", remove_hook, METH_NOARGS, "Stops the hook from being called."},
      {"__enter__", enter_handle, METH_NOARGS, nullptr},
      {"__exit__", remove_hook, METH_VARARGS, nullptr},
      {},
  };
  std::array handle_slots = {
      type_slot(Py_tp_dealloc, dealloc),
      type_slot(Py_tp_traverse, traverse),
      type_slot(Py_tp_clear, clear_handle),
      type_slot(Py_tp_methods, handle_methods),
      PyType_Slot{},
  };
  handle_type = make_type(module, "eagerly._C.RemovableHandle", sizeof(SharedObject), kFlags, handle_slots.data());
}

}  // namespace eagerly::python
