#include "collector.h"

#include "eagerly/autograd/node.h"
#include "graph_objects.h"

namespace eagerly::python {
namespace {

// Young collections are frequent, and would make building a long chain quadratic. What they leave unreported merely
// stays alive until a full one.
constexpr size_t kYoungCollectionBudget = 32;
constexpr int64_t kOldestGeneration = 2;

bool is_full_collection = false;
// Kept, since a collection can start under a frame that has no `__import__`, such as a named tuple's constructor.
PyObject* gc_module = nullptr;

// Walks what one wrapper owns alone, without recursion.
class OwnedWalk : public ReferenceVisitor {
 public:
  template <typename Start>
  void run(const Start& start, size_t budget) {
    start.visit_references(*this);
    for (; budget > 0 && !(tensors_.empty() && others_.empty()); --budget) {
      tensors_.empty() ? take(others_)->visit_references(*this) : take(tensors_)->visit_references(*this);
    }
  }

  void tensor(const Tensor& tensor) final {
    if (tensor.defined() && !follow(tensor.impl(), tensors_)) unwrapped_tensor(tensor);
  }
  void shared(Shared* shared) final {
    if (shared != nullptr && !follow(shared, others_)) unwrapped_shared(shared);
  }

 protected:
  // These have several owners and no wrapper.
  virtual void unwrapped_tensor(const Tensor& /*tensor*/) {}
  virtual void unwrapped_shared(Shared* /*shared*/) {}

 private:
  template <typename T>
  using Stack = SmallVector<const T*, 8>;

  template <typename T>
  static const T* take(Stack<T>& stack) {
    const T* top = stack.back();
    stack.pop_back();
    return top;
  }

  template <typename T>
  bool follow(const T* target, Stack<T>& stack) {
    if (target->wrapper != nullptr) {
      object(target->wrapper);
    } else if (target->references.get() == 1) {
      stack.push_back(target);
    } else {
      return false;
    }
    return true;
  }

  Stack<TensorImpl> tensors_;
  Stack<Shared> others_;
};

class Traversal final : public OwnedWalk {
 public:
  Traversal(visitproc visit, void* argument) : visit_(visit), argument_(argument) {}

  template <typename Start>
  int from(const Start& start) {
    run(start, is_full_collection ? SIZE_MAX : kYoungCollectionBudget);
    return status_;
  }

  void object(void* object) override {
    if (status_ == 0 && object != nullptr) status_ = visit_(static_cast<PyObject*>(object), argument_);
  }

 private:
  visitproc visit_;
  void* argument_;
  int status_ = 0;
};

// Wraps each object with several owners that it comes to, and lists the wrapper to be walked in turn.
class Wrapping final : public OwnedWalk {
 public:
  explicit Wrapping(PyObject* objects) : objects_(objects) {}

  void object(void* /*object*/) override {}

 private:
  void unwrapped_tensor(const Tensor& tensor) override { checked(PyList_Append(objects_, wrap(tensor).get())); }
  void unwrapped_shared(Shared* shared) override {
    if (auto* node = dynamic_cast<autograd::Node*>(shared)) checked(PyList_Append(objects_, wrap_node(node).get()));
  }

  PyObject* objects_;
};

void wrap_shared_objects() {
  const Object objects = call_method(gc_module, "get_objects");
  Wrapping wrapping(objects.get());
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(objects.get()); ++i) {
    PyObject* object = PyList_GET_ITEM(objects.get(), i);
    if (is_tensor(object)) {
      if (unwrap(object).defined()) wrapping.run(*unwrap(object).impl(), SIZE_MAX);
    } else if (const autograd::Node* node = unwrap_node(object)) {
      wrapping.run(*node, SIZE_MAX);
    }
  }
}

PyObject* on_collection(PyObject* /*unused*/, PyObject* args) {
  return guarded([&] {
    const char* phase = nullptr;
    PyObject* details = nullptr;
    if (PyArg_ParseTuple(args, "sO!", &phase, &PyDict_Type, &details) == 0) throw PythonError();
    PyObject* generation = PyDict_GetItemString(details, "generation");
    is_full_collection =
        std::string_view(phase) == "start" && generation != nullptr && PyLong_AsLong(generation) == kOldestGeneration;
    if (is_full_collection && live_count(Pooled::kNode) > 0 && Py_IsInitialized() != 0) wrap_shared_objects();
    return Object::none();
  });
}

}  // namespace

int traverse_from(const TensorImpl& tensor, visitproc visit, void* argument) {
  return tensor.autograd || tensor.base.defined() ? Traversal(visit, argument).from(tensor) : 0;
}

int traverse_from(const Shared& shared, visitproc visit, void* argument) {
  return Traversal(visit, argument).from(shared);
}

void install_collector_callback() {
  static PyMethodDef definition = {"eagerly_collection_callback", on_collection, METH_VARARGS, nullptr};
  gc_module = Object::steal(PyImport_ImportModule("gc")).release();
  const Object callbacks = attribute(gc_module, "callbacks");
  checked(PyList_Append(callbacks.get(), Object::steal(PyCFunction_New(&definition, nullptr)).get()));
}

}  // namespace eagerly::python
