// Owning references to Python objects, and the border between C++ exceptions and Python's.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <exception>
#include <string_view>
#include <utility>

namespace eagerly::python {

// Thrown when Python's error indicator is already set.
struct PythonError : std::exception {};

class Object {
 public:
  Object() = default;
  Object(const Object& other) : object_(Py_XNewRef(other.object_)) {}
  Object(Object&& other) noexcept : object_(other.release()) {}
  ~Object() { Py_XDECREF(object_); }
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  // Takes the new reference that a CPython function returned, and throws if it returned none.
  static Object steal(PyObject* owned) {
    if (owned == nullptr) throw PythonError();
    Object result;
    result.object_ = owned;
    return result;
  }
  static Object borrow(PyObject* object) { return steal(Py_NewRef(object)); }
  static Object none() { return borrow(Py_None); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  PyObject* object_ = nullptr;
};

// For the CPython functions that return a negative number on failure.
template <typename Status>
Status checked(Status status) {
  if (status < 0) throw PythonError();
  return status;
}

// During shutdown, Python ends a daemon thread that asks for its lock by unwinding the thread's stack. That would
// destroy tensors without the lock, so the thread waits here for the process to end. Whatever takes the lock or runs
// the user's code does so through this.
template <typename Action>
auto parking_at_exit(const Action& action) {
  try {
    return action();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Calls a function of CPython that may run the user's code, and that returns a new reference.
template <typename Function, typename... Args>
Object call_python(Function function, Args... arguments) {
  return Object::steal(parking_at_exit([&] { return function(arguments...); }));
}

inline Object attribute(PyObject* object, const char* name) {
  return call_python(PyObject_GetAttrString, object, name);
}
inline Object call_method(PyObject* object, const char* name) {
  return call_python(PyObject_CallMethod, object, name, nullptr);
}
inline Object from_bool(bool flag) { return Object::borrow(flag ? Py_True : Py_False); }
inline Object from_int(int64_t number) { return Object::steal(PyLong_FromLongLong(number)); }
inline const char* type_name(PyObject* object) { return Py_TYPE(object)->tp_name; }

// The text lasts as long as the string.
inline std::string_view utf8(PyObject* string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string, &size);
  if (text == nullptr) throw PythonError();
  return {text, static_cast<size_t>(size)};
}

template <typename Items, typename Convert>
Object tuple_of(const Items& items, const Convert& convert) {
  Object tuple = Object::steal(PyTuple_New(static_cast<Py_ssize_t>(items.size())));
  Py_ssize_t index = 0;
  for (const auto& item : items) PyTuple_SET_ITEM(tuple.get(), index++, convert(item).release());
  return tuple;
}

// Sets Python's error from the exception that is being handled.
void set_python_error();
void add_exceptions(PyObject* module);

// Every function that CPython calls runs its body through one of these two.
template <typename Body>
[[gnu::always_inline]] inline PyObject* guarded(const Body& body) {
  try {
    return body().release();
  } catch (const std::exception&) {
    set_python_error();
    return nullptr;
  }
}

template <typename Body>
int guarded_status(const Body& body) {
  try {
    body();
    return 0;
  } catch (const std::exception&) {
    set_python_error();
    return -1;
  }
}

using FastcallFunction = PyObject* (*)(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords);

template <typename Function>
PyMethodDef method_def(const char* name, Function function, int flags, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)), flags, doc};
}

inline PyMethodDef fastcall_def(const char* name, FastcallFunction function, const char* doc) {
  return method_def(name, function, METH_FASTCALL | METH_KEYWORDS, doc);
}

template <typename Pointer>
PyType_Slot type_slot(int slot, Pointer* pointer) {
  return {slot, reinterpret_cast<void*>(pointer)};
}

// The type is never freed, and `name` must last as long.
PyTypeObject* make_type(PyObject* module, const char* name, size_t size, unsigned flags, PyType_Slot* slots);

}  // namespace eagerly::python
