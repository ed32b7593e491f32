#pragma once

#include <string>
#include <vector>

#include "op_call.h"

namespace eagerly::python {

// What the generator would have compiled in for a built-in op. Never freed, like the ops.
struct PackFunction {
  std::string name;
  std::string doc;
  std::vector<Overload> overloads;
  PyMethodDef definition;
};

Object make_pack_method(PyObject* module, const PackFunction& function);

}  // namespace eagerly::python
