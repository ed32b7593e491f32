// Devices whose memory and kernels are Python objects. They enter through the C interface, like any plug-in.
#include <pybind11/stl.h>

#include <bit>
#include <cstring>
#include <unordered_set>

#include "eagerly/dispatch/op.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

struct PythonDevice {
  py::object allocate, free, write, read, synchronize, view_type;
};

struct PythonKernel {
  py::object function;
  bool is_batched;
  std::string op;
};

// The host may call a backend without the interpreter's lock.
class Locked {
 public:
  Locked() : state_(parking_at_exit(PyGILState_Ensure)) {}
  ~Locked() { PyGILState_Release(state_); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  PyGILState_STATE state_;
};

// It may also do so while an exception is on its way.
struct Entered {
  Locked lock;
  py::error_scope pending;
};

py::object call_with(py::handle function, const py::tuple& arguments) {
  PyObject* result = parking_at_exit([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

template <typename... Args>
py::object call(py::handle function, const Args&... arguments) {
  return call_with(function, py::make_tuple(arguments...));
}

// A callback's failure becomes a message, but Ctrl-C must still stop the program, so that is raised again.
const char* message_of(const py::error_already_set& error) {
  const char* message = error.what();
  if (!error.matches(PyExc_Exception)) PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), error.type().ptr());
  return message;
}

const PythonDevice& device_of(void* data) { return *static_cast<const PythonDevice*>(data); }
py::handle handle_of(void* memory) { return static_cast<PyObject*>(memory); }

// What `allocate` has returned and is not yet freed. Python code that runs during a call, as `allocate` does, can give
// an argument other memory, which may be no object at all.
std::unordered_multiset<void*>& live_handles() {
  static auto* const handles = new std::unordered_multiset<void*>;
  return *handles;
}

template <typename Action>
eg_status status_of(const Action& action) {
  const Entered entered;
  try {
    action();
    return EG_OK;
  } catch (const py::error_already_set& error) {
    return host_services.fail(nullptr, EG_ERROR, message_of(error));
  } catch (const std::exception& error) {
    return host_services.fail(nullptr, EG_ERROR, error.what());
  }
}

void* allocate(void* data, int32_t index, size_t bytes) {
  const Entered entered;
  try {
    py::object memory = call(device_of(data).allocate, index, bytes);
    require(!memory.is_none(), "a backend's allocate returned None; it must return the memory or raise MemoryError");
    live_handles().insert(memory.ptr());
    return memory.release().ptr();
  } catch (const py::error_already_set& error) {
    require(error.matches(PyExc_MemoryError), "a backend failed to allocate: {}", message_of(error));
    return nullptr;
  }
}

void release(void* data, int32_t /*index*/, void* memory) {
  const Entered entered;
  const auto owned = py::reinterpret_steal<py::object>(handle_of(memory));
  live_handles().extract(memory);
  try {
    if (!device_of(data).free.is_none()) call(device_of(data).free, owned);
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable(device_of(data).free);
  }
}

// The bytes are copied either way, since the backend might keep what it is given.
eg_status copy_bytes(void* data, int32_t /*index*/, int32_t direction, void* memory, size_t offset, void* host,
                     size_t bytes) {
  return status_of([&] {
    if (direction == EG_COPY_TO_DEVICE) {
      call(device_of(data).write, handle_of(memory), offset, py::bytes(static_cast<const char*>(host), bytes));
      return;
    }
    const py::bytes given(
        py::memoryview(call(device_of(data).read, handle_of(memory), offset, bytes)).attr("tobytes")());
    const auto contents = static_cast<std::string_view>(given);
    require(contents.size() == bytes, "read returned {} bytes instead of {}", contents.size(), bytes);
    std::memcpy(host, contents.data(), bytes);
  });
}

eg_status wait(void* data, int32_t index) {
  return status_of([&] { call(device_of(data).synchronize, index); });
}

py::object integers_of(IntList list) { return to_pybind(tuple_of(list, from_int)); }

py::object view_of(const eg_context& context, const eg_tensor* tensor) {
  require(live_handles().contains(tensor->memory), "an argument's data was replaced during the call");
  const auto rank = static_cast<size_t>(tensor->rank);
  return call(device_of(context.device_data).view_type, handle_of(tensor->memory),
              to_pybind(from_dtype(static_cast<DType>(tensor->dtype))), integers_of({tensor->sizes, rank}),
              integers_of({tensor->strides, rank}), tensor->offset);
}

py::object argument_of(const eg_context& context, const eg_value& raw, bool is_dims) {
  const Value value(raw);
  py::list items;
  if (is_dims) {
    for (auto bits = static_cast<uint64_t>(value.integer()); bits != 0; bits &= bits - 1)
      items.append(std::countr_zero(bits));
    return py::tuple(items);
  }
  switch (raw.tag) {
    case EG_VALUE_TENSOR: return view_of(context, raw.as.tensor);
    case EG_VALUE_TENSORS:
      for (const eg_tensor* tensor : std::span(raw.as.tensors, raw.count)) items.append(view_of(context, tensor));
      return py::tuple(items);
    case EG_VALUE_INTS: return integers_of(value.integers());
    case EG_VALUE_STRING: return py::str(value.string());
    case EG_VALUE_DTYPE: return to_pybind(from_dtype(value.dtype()));
    case EG_VALUE_DEVICE: return py::int_(context.device_index);
    default: return value.is_number() ? to_pybind(from_scalar(value.scalar())) : py::none();
  }
}

py::tuple arguments_of(const eg_context& context, const Op& op, std::span<const eg_value> values) {
  py::tuple arguments(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    arguments[i] = argument_of(context, values[i], i < op.params.size() && op.params[i].type == ParamType::kDims);
  }
  return arguments;
}

py::object call_kernel(const eg_context& context, std::span<const eg_value> values) {
  const auto& kernel = *static_cast<const PythonKernel*>(context.kernel_data);
  const Op& op = op_named(kernel.op);
  if (!kernel.is_batched) return call_with(kernel.function, arguments_of(context, op, values));
  py::list calls;
  for (const size_t count = op.params.size() + 1; !values.empty(); values = values.subspan(count)) {
    calls.append(arguments_of(context, op, values.first(count)));
  }
  return call(kernel.function, calls);
}

// Only the host's C++ lies between this and Python, so a kernel's exception arrives as it is, with its traceback.
eg_status run_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const Locked lock;
  try {
    const py::object returned = call_kernel(*context, {values, static_cast<size_t>(count)});
    if (returned.is_none()) return EG_OK;
    if (returned.ptr() == Py_NotImplemented) return EG_DECLINED;
    return host_services.fail(context, EG_ERROR,
                              "a kernel must write to its results, and return None or NotImplemented");
  } catch (py::error_already_set& error) {
    error.restore();
    throw PythonError();
  }
}

void register_backend(const std::string& name, int32_t count, const std::array<py::object, 6>& functions,
                      const std::map<std::string, py::object>& kernels, const std::vector<py::handle>& dtypes) {
  uint32_t dtype_set = 0;
  for (const py::handle object : dtypes) {
    DType dtype{};
    if (!as_dtype(object.ptr(), dtype))
      fail(ErrorKind::kType, "dtypes must be dtypes, got {}", type_name(object.ptr()));
    dtype_set |= 1U << static_cast<uint32_t>(dtype);
  }
  const auto& [allocates, frees, writes, reads, synchronizes, view_type] = functions;
  auto own = std::make_unique<PythonDevice>(PythonDevice{allocates, frees, writes, reads, synchronizes, view_type});
  auto own_kernels = std::make_unique<std::vector<PythonKernel>>();
  own_kernels->reserve(kernels.size());
  const auto init = [&](const eg_host* host) {
    eg_device device{};
    device.struct_size = sizeof(eg_device);
    device.abi_version = EG_ABI_VERSION;
    device.count = count;
    device.name = name.c_str();
    device.data = own.get();
    device.allocate = allocate;
    device.free = release;
    device.copy = copy_bytes;
    device.synchronize = own->synchronize.is_none() ? nullptr : wait;
    int32_t id = 0;
    eg_status status = host->register_device(&device, &id);
    for (auto item = kernels.begin(); item != kernels.end() && status == EG_OK; ++item) {
      const auto& [op_name, function] = *item;
      const bool is_batched = op_name.starts_with(kForeachPrefix);
      const PythonKernel& data = own_kernels->emplace_back(
          PythonKernel{function, is_batched, op_name.substr(is_batched ? kForeachPrefix.size() : 0)});
      const Op* op = find_op(data.op);
      const eg_kernel kernel{sizeof(eg_kernel), dtype_set, 0, op_name.c_str(), op != nullptr ? op->signature : "",
                             run_kernel,        &data};
      status = host->register_kernel(id, &kernel);
    }
    return status;
  };
  load_backend(init, fmt::format("the backend '{}'", name));
  // The tables point to both for good.
  [[maybe_unused]] const std::pair kept(own.release(), own_kernels.release());
}

}  // namespace

void bind_python_backends(py::module_& module) { module.def("register_backend", register_backend); }

}  // namespace eagerly::python
