// Functions for the ops of packs, which are described at run time instead of being generated.
#include <pybind11/stl.h>

#include "pack_functions.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

// A function's `self` is a module of its own, whose state is the description. Then it pickles by name, as others do.
const PackFunction*& function_in(PyObject* self) { return *static_cast<const PackFunction**>(PyModule_GetState(self)); }

template <auto kCall>
PyObject* call_function(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  const PackFunction& function = *function_in(self);
  return kCall({function.name.c_str(), nullptr, args, count, keywords}, function.overloads);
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

// Without a module, it is a method of Tensor.
py::object make_function(const std::string& name, const std::string& doc, const py::object& module_name,
                         const std::vector<std::pair<std::string, std::vector<std::string>>>& overloads) {
  prepare_keywords();
  auto function = std::make_unique<PackFunction>(PackFunction{name, doc, {}, {}});
  for (const auto& [op, flags] : overloads) {
    Overload& overload = function->overloads.emplace_back(Overload{&op_named(op), 0});
    for (const std::string& flag : flags) overload.flags |= flag_named(flag);
  }
  PackFunction* const kept = function.release();
  if (module_name.is_none()) return to_pybind(make_pack_method(py::module_::import("eagerly._C").ptr(), *kept));
  const FastcallFunction call =
      name.starts_with(kForeachPrefix) ? call_function<call_foreach> : call_function<call_overloads>;
  kept->definition = fastcall_def(kept->name.c_str(), call, kept->doc.c_str());
  static PyModuleDef holder{
      PyModuleDef_HEAD_INIT, "eagerly.pack", nullptr, sizeof(void*), nullptr, nullptr, nullptr, nullptr, nullptr};
  const Object self = Object::steal(PyModule_Create(&holder));
  function_in(self.get()) = kept;
  return to_pybind(Object::steal(PyCFunction_NewEx(&kept->definition, self.get(), module_name.ptr())));
}

}  // namespace

void bind_pack_functions(py::module_& module) { module.def("make_function", make_function); }

}  // namespace eagerly::python
