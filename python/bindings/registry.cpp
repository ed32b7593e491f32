// The modules of generated functions, and `op_info`.
#include "op_call.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

py::dict describe(const Op& op) {
  py::list args, inputs, attrs, optional, lists, outputs, updates;
  py::dict types;
  std::string_view spellings = std::string_view(op.signature).substr(1);
  for (const Param& param : op.params) {
    if (((op.updated_params >> args.size()) & 1U) != 0) updates.append(param.name);
    args.append(param.name);
    (param.holds_tensors() ? inputs : attrs).append(param.name);
    if (param.has_default) optional.append(param.name);
    if (param.type == ParamType::kTensors) lists.append(param.name);
    const size_t end = spellings.find_first_of(",)");
    types[param.name] = spellings.substr(0, end);
    spellings.remove_prefix(end + 2);
  }
  for (const char* name : op.results.first(op.visible_results)) {
    outputs.append(name);
    types[name] = op.has(Op::kReturnsList) ? "Tensor[]" : "Tensor";
    if (op.has(Op::kReturnsList)) lists.append(name);
  }
  const auto first_if = [&](Op::Flag flag) {
    return op.has(flag) ? py::object(py::str(op.params[0].name)) : py::none();
  };
  py::dict inplace;
  if (op.has(Op::kHasInplace)) inplace[op.params[0].name] = op.results[0];

  py::dict info;
  info["args"] = py::tuple(args);
  info["inputs"] = py::tuple(inputs);
  info["attrs"] = py::tuple(attrs);
  info["outputs"] = py::tuple(outputs);
  info["optional"] = py::tuple(optional);
  info["lists"] = py::tuple(lists);
  info["types"] = types;
  info["inplace"] = inplace;
  info["mutates"] = first_if(Op::kMutates);
  info["updates"] = py::tuple(updates);
  info["aliases"] = first_if(Op::kAliases);
  info["primitive"] = op.has(Op::kPrimitive);
  info["needs_kernel"] = op.has(Op::kNeedsKernel);
  info["random"] = op.has(Op::kRandom);
  info["signature"] = op.signature;
  info["takes_kernels"] = op.takes_kernels();
  info["doc"] = op.doc;
  return info;
}

// One table, which gains the ops of packs.
py::handle op_info() {
  static const py::handle table = py::dict().release();
  static size_t described = 0;
  for (; described < registered_ops().size(); ++described) {
    const Op& op = *registered_ops()[described];
    if (!op.has(Op::kDerived)) table[op.name] = describe(op);
  }
  return table;
}

py::module_ add_module(py::module_& parent, const char* name, const char* doc, PyMethodDef* functions) {
  const std::string qualified = std::string("eagerly.") + name;
  auto module = py::reinterpret_steal<py::module_>(Object::steal(PyModule_New(qualified.c_str())).release());
  checked(PyModule_AddFunctions(module.ptr(), functions));
  module.doc() = doc;
  py::module_::import("sys").attr("modules")[qualified.c_str()] = module;
  parent.attr(name) = module;
  return module;
}

}  // namespace

void bind_registry(py::module_& module) {
  prepare_keywords();
  py::list names;  // a star import would otherwise leave out the _foreach_ ones
  for (const PyMethodDef* function = function_table(); function->ml_name != nullptr; ++function) {
    names.append(function->ml_name);
  }
  add_module(module, "_ops", "The ops under their public names.", function_table()).attr("__all__") = names;
  add_module(module, "_nn_ops", "The ops of nn.functional.", nn_table());
  add_module(module, "_linalg_ops", "The ops of linalg.", linalg_table());
  add_module(module, "_special_ops", "The ops of special.", special_table());
  add_module(module, "_C_ops", "A function for every op, under the name of its spec entry.", c_ops_table())
      .def("op_info", op_info, "For each op, the names and kinds of its arguments and results, and its effects.");
}

}  // namespace eagerly::python
