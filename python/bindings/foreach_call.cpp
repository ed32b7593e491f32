// The _foreach_ functions. Each argument is either one value for all calls, or a list with a value for each.
#include <algorithm>

#include "eagerly/autograd/call.h"
#include "op_call.h"

namespace eagerly::python {
namespace {

using Calls = SmallVector<Value, 32>;

class Columns {
 public:
  explicit Columns(const CallSite& site) : site_(site) {
    const Py_ssize_t total = site.count + (site.keywords != nullptr ? PyTuple_GET_SIZE(site.keywords) : 0);
    for (PyObject* argument : std::span(site.args, total)) {
      // As a tuple, since a hook or a kernel could change a list meanwhile.
      const bool is_list = PyList_Check(argument) || PyTuple_Check(argument);
      lists_.push_back(is_list ? call_python(PySequence_Tuple, argument) : Object());
      row_.push_back(argument);
      require(!is_tensor(argument) || unwrap(argument).rank() == 0 || row_.size() == 1,
              "{}: a tensor that serves every call must be 0-d; give a list for one value each", site.name);
      if (!is_list) continue;
      const Py_ssize_t size = PyTuple_GET_SIZE(lists_.back().get());
      require(length_ < 0 || size == length_, "{}: the lists must have the same length, got {} and {}", site.name,
              length_, size);
      length_ = size;
    }
    if (length_ < 0) fail(ErrorKind::kType, "{}() takes a list of tensors", site.name);
    require(length_ > 0, "{}: the list must have at least one tensor", site.name);
  }

  Py_ssize_t length() const { return length_; }
  bool starts_with_list() const { return site_.count == 0 || static_cast<bool>(lists_[0]); }

  // Valid until the next is asked for.
  CallSite call(Py_ssize_t index) {
    for (size_t i = 0; i < row_.size(); ++i) {
      if (lists_[i]) row_[i] = PyTuple_GET_ITEM(lists_[i].get(), index);
    }
    return {site_.name, nullptr, row_.data(), site_.count, site_.keywords};
  }

  // Turns the values of the previous call into this one's, if only tensors and floats change, each for its like.
  bool advance(Py_ssize_t index, std::span<Value> values) const {
    for (size_t i = 0; i < lists_.size(); ++i) {
      if (!lists_[i]) continue;
      if (static_cast<Py_ssize_t>(i) >= site_.count) return false;
      PyObject* item = PyTuple_GET_ITEM(lists_[i].get(), index);
      if (values[i].is_tensor() && is_tensor(item)) {
        values[i] = Value(unwrap(item));
      } else if (values[i].tag() == EG_VALUE_FLOAT && PyFloat_CheckExact(item)) {
        values[i] = Value(PyFloat_AS_DOUBLE(item));
      } else {
        return false;
      }
    }
    return true;
  }

 private:
  const CallSite& site_;
  SmallVector<Object, 8> lists_;
  SmallVector<PyObject*, 8> row_;
  Py_ssize_t length_ = -1;
};

// Returns false if a call does not fit the overload, and says why.
bool parse_calls(const Overload& overload, Columns& columns, Calls& calls, std::string& reason) {
  const size_t arity = overload.op->params.size();
  calls.resize(arity * columns.length());
  for (Py_ssize_t index = 0; index < columns.length(); ++index) {
    const std::span<Value> values(calls.data() + index * arity, arity);
    if (index > 0) {
      std::copy_n(values.data() - arity, arity, values.data());
      if (columns.advance(index, values)) continue;
    }
    Arguments arguments;
    if (!arguments.parse(overload, columns.call(index))) {
      reason = fmt::format("at position {}, {}", index, arguments.mismatch.describe());
      return false;
    }
    std::copy_n(arguments.values.data(), arity, values.data());
  }
  return true;
}

}  // namespace

PyObject* call_foreach(const CallSite& site, std::span<const Overload> overloads) {
  return guarded([&] {
    Columns columns(site);
    Calls calls;
    std::string reason;
    for (const Overload& overload : overloads) {
      if (!parse_calls(overload, columns, calls, reason)) continue;
      const bool inplace = (overload.flags & Overload::kInplace) != 0;
      const bool writes = inplace || overload.op->has(Op::kMutates);
      if (writes && !columns.starts_with_list()) fail(ErrorKind::kType, "{}() writes to a list of tensors", site.name);
      Results results;
      autograd::call_each(*overload.op, calls, inplace, results);
      if (!writes) return tuple_of(results, wrap);
      return site.count > 0 ? Object::borrow(site.args[0]) : Object::none();
    }
    fail(ErrorKind::kType, "{}(): {}", site.name, reason);
  });
}

}  // namespace eagerly::python
