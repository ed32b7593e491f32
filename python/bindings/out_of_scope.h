// The kinds of tensor that PyTorch has and Eagerly does not.
#pragma once

#include "eagerly/dispatch/error.h"
#include "object.h"

namespace eagerly::python {

[[noreturn]] inline void refuse_complex(std::string_view what) {
  fail(ErrorKind::kNotImplemented, "{}: complex tensors are out of scope for Eagerly", what);
}

// Raises if the object is a complex or quantised dtype, which exist only to be named.
void refuse_placeholder_dtype(PyObject* object);

}  // namespace eagerly::python
