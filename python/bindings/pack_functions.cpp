// Functions for the ops of packs, which are described at run time instead of being generated.
#include <pybind11/stl.h>

#include "op_call.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

// Never freed, like the ops.
struct Function {
  std::string name;
  std::string doc;
  std::vector<Overload> overloads;
  PyMethodDef definition;
};

// A function's `self` is a bytes object that holds the address, which takes no call to read.
const Function& function_in(PyObject* self) { return **reinterpret_cast<const Function**>(PyBytes_AS_STRING(self)); }

template <auto kCall>
PyObject* call_function(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  const Function& function = function_in(self);
  return kCall({function.name.c_str(), nullptr, args, count, keywords}, function.overloads);
}

PyObject* call_as_method(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  const Function& function = function_in(self);
  if (count == 0 || !is_tensor(args[0])) {
    return PyErr_Format(PyExc_TypeError, "Tensor.%s() must be called on a Tensor", function.name.c_str());
  }
  return call_overloads({function.name.c_str(), args[0], args + 1, count - 1, keywords}, function.overloads);
}

uint32_t flag_named(const std::string& name) {
  static const std::map<std::string, uint32_t> flags = {{"kInplace", Overload::kInplace},
                                                        {"kTakesOut", Overload::kTakesOut},
                                                        {"kTakesRequiresGrad", Overload::kTakesRequiresGrad},
                                                        {"kTakesInplace", Overload::kTakesInplace},
                                                        {"kSpreads", Overload::kSpreads},
                                                        {"kNeedsTensor", Overload::kNeedsTensor},
                                                        {"kExactOut", Overload::kExactOut},
                                                        {"kDistinctOut", Overload::kDistinctOut},
                                                        {"kAllPositional", Overload::kAllPositional}};
  return flags.at(name);
}

py::object make_function(const std::string& name, const std::string& doc, bool is_method,
                         const std::vector<std::pair<std::string, std::vector<std::string>>>& overloads) {
  prepare_keywords();
  auto function = std::make_unique<Function>(Function{name, doc, {}, {}});
  for (const auto& [op, flags] : overloads) {
    Overload& overload = function->overloads.emplace_back(Overload{&op_named(op), 0});
    for (const std::string& flag : flags) overload.flags |= flag_named(flag);
  }
  const FastcallFunction call = is_method                          ? call_as_method
                                : name.starts_with(kForeachPrefix) ? call_function<call_foreach>
                                                                   : call_function<call_overloads>;
  function->definition = fastcall_def(function->name.c_str(), call, function->doc.c_str());
  Function* const kept = function.release();
  const py::bytes address(reinterpret_cast<const char*>(&kept), sizeof(void*));
  Object callable = Object::steal(PyCFunction_New(&kept->definition, address.ptr()));
  return to_pybind(is_method ? Object::steal(PyInstanceMethod_New(callable.get())) : std::move(callable));
}

}  // namespace

void bind_pack_functions(py::module_& module) { module.def("make_function", make_function); }

}  // namespace eagerly::python
