// Hands a thread's ops to a Python object.
#include "eagerly/autograd/graph/tracing.h"

#include "eagerly/ops/random.h"
#include "traces.h"

namespace eagerly::python {
namespace {

py::object to_python(const Value& value) {
  switch (value.tag()) {
    case EG_VALUE_NONE: return py::none();
    case EG_VALUE_TENSOR: return to_pybind(wrap(value.tensor()));
    case EG_VALUE_TENSORS: return py::list(tensors_to_python(value.tensors()));
    case EG_VALUE_INTS: return to_pybind(tuple_of(value.integers(), from_int));
    case EG_VALUE_STRING: return py::str(value.string().data(), value.string().size());
    case EG_VALUE_DTYPE: return to_pybind(from_dtype(value.dtype()));
    case EG_VALUE_DEVICE: return to_pybind(from_device(value.device()));
    case EG_VALUE_GENERATOR: return py::cast(value.generator(), py::return_value_policy::reference);
    default: return to_pybind(from_scalar(value.scalar()));
  }
}

// A call that waits for its watcher to carry it out, once.
struct PendingCall {
  py::object run(const py::object& watcher);

  const Call* call;
  Results* out;
  std::string op;
  Call::Form form;
  py::tuple arguments;
  py::object outputs;
  bool is_recorded_in_parts;
};

// Neither the watcher's own ops nor the watched ones reach any earlier interceptor.
class Watching final : public Interceptor {
 public:
  explicit Watching(py::object watcher) : watcher_(std::move(watcher)) {}

 private:
  void intercept(const Call& call, Results& out) override {
    const ScopedMode unwatched(kIntercepted, false);
    py::tuple arguments(call.op.params.size());
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = to_python(call.arguments[i]);
    const py::object object =
        py::cast(PendingCall{&call, &out, call.op.name, call.form, arguments, tensors_to_python(call.outputs),
                             autograd::is_recorded_in_parts(call)});
    const std::unique_ptr<PendingCall, void (*)(PendingCall*)> pending(object.cast<PendingCall*>(),
                                                                       [](PendingCall* over) { over->call = nullptr; });
    call_from_core(watcher_.attr("on_call"), object);
    require(pending->call == nullptr, "{}: the watcher did not carry out the call", call.op.name);
  }

  void notice(Touch touch, const Tensor& tensor) override {
    const ScopedMode unwatched(kIntercepted, false);
    const char* method = touch == Touch::kReadByHost ? "on_read" : touch == Touch::kWritten ? "on_write" : "on_data";
    call_from_core(watcher_.attr(method), to_pybind(wrap(tensor)));
  }

  py::object watcher_;
};

template <typename Action>
auto watched_by(const py::object& watcher, const Action& action) {
  const ScopedMode unwatched(kIntercepted, false);
  std::optional<Watching> watching;
  if (!watcher.is_none()) watching.emplace(watcher);
  return action();
}

py::object PendingCall::run(const py::object& watcher) {
  require(call != nullptr, "this call is over");
  const Call& own = *std::exchange(call, nullptr);
  watched_by(watcher, [&] { autograd::carry_out(own, *out); });
  if (form == Call::Form::kFunctional) return tensors_to_python(*out);
  return form == Call::Form::kOut ? outputs : py::make_tuple(arguments[0]);
}

py::bytes describe_layouts(py::handle tensors) {
  std::vector<int64_t> words;
  for (const py::handle item : tensors) autograd::describe_layout(expect_tensor(item.ptr(), "each item"), words);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)};
}

py::dict describe_op(const std::string& name) {
  const Op& op = op_named(name);
  py::list params;
  for (const Param& param : op.params) {
    params.append(
        py::make_tuple(param.name, param.has_default, param.has_default ? to_python(param.default_value) : py::none()));
  }
  return py::dict(py::arg("params") = params, py::arg("is_elementwise") = op.has(Op::kElementwise),
                  py::arg("aliases") = op.has(Op::kAliases), py::arg("mutates") = op.has(Op::kMutates),
                  py::arg("updated") = op.updated_params, py::arg("is_collective") = op.has(Op::kCollective),
                  py::arg("is_differentiable") = op.has(Op::kDifferentiable));
}

}  // namespace

void bind_tracing(py::module_& module) {
  py::class_<PendingCall>(module, "PendingCall", py::is_final())
      .def_readonly("op", &PendingCall::op)
      .def_property_readonly("form", [](const PendingCall& self) { return static_cast<int>(self.form); })
      .def_readonly("arguments", &PendingCall::arguments)
      .def_readonly("outputs", &PendingCall::outputs)
      .def_readonly("is_recorded_in_parts", &PendingCall::is_recorded_in_parts)
      .def("run", method(&PendingCall::run));
  module.def("call_watched", [](const py::object& watcher, py::handle function) {
    return watched_by(watcher, [&] { return call_from_core(function); });
  });
  module.def("stand_in_for", [](py::handle tensor) {
    return to_pybind(wrap(autograd::stand_in_for(expect_tensor(tensor.ptr(), "the argument"))));
  });
  module.def("set_version", [](py::handle tensor, uint32_t version) {
    expect_tensor(tensor.ptr(), "the argument").version().set(version);
  });
  module.def("describe_layouts", describe_layouts);
  module.def("describe_op", describe_op);
}

}  // namespace eagerly::python
