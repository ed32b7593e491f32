#include "eagerly/dispatch/copy.h"

#include <array>

#include "eagerly/dispatch/fallback.h"
#include "eagerly/dispatch/interceptor.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"
#include "transfer.h"

namespace eagerly {
namespace {

[[gnu::always_inline]] inline void run_primitive(const Op& op, const Tensor& destination, Value argument) {
  const Kernel& kernel = backend_of(destination.device()).kernel(op.id, destination.dtype());
  const std::array values = {Value(destination), argument};
  const bool is_plain = destination.numel() < kLongKernelElements / 2 && !destination.storage().is_managed() &&
                        !(argument.is_tensor() && argument.tensor().storage().is_managed());
  const Device device = destination.device();
  if (kernel.run == nullptr || !(is_plain ? launch_directly(op, kernel, device, destination.dtype(), values)
                                          : launch(op, kernel, device, destination.dtype(), values))) {
    launch(op, cpu_round_trip(op, device, destination.dtype()), device, destination.dtype(), values);
  }
}

Tensor within_reach(const Tensor& source) {
  Interceptor::report(Interceptor::Touch::kReadByHost, source);
  if (!backend_of(source.device()).has_host_memory()) return copy_of(source, source.dtype(), Device());
  return source.storage().is_managed() ? make_alias(source) : source;  // a manager may replace the tensor's data
}

}  // namespace

void copy_into(const Tensor& destination, const Tensor& source) {
  static const Op& op = op_named("copy_");
  const bool matches = same_shape(source.shape(), destination.shape());
  require(matches || broadcasts_to(source.shape(), destination.shape()),
          "copy_: a tensor of shape {} cannot be broadcast to the shape {}", source.shape(), destination.shape());
  require_writable("copy_", destination);
  Interceptor::report(Interceptor::Touch::kWritten, destination);
  if (!backend_of(destination.device()).has_memory()) return;
  if (!backend_of(source.device()).has_memory()) {
    fail(ErrorKind::kNotImplemented, "Cannot copy out of a {} tensor; it has no data", source.device());
  }
  if (destination.numel() == 0) return;
  // Aliases, since another thread may replace a tensor's data between the steps of a transfer.
  if (source.device() != destination.device()) return copy_across(make_alias(destination), make_alias(source));
  if (may_clobber(destination, source)) return copy_into(destination, copy_of(source, source.dtype(), source.device()));
  if (matches) return run_primitive(op, destination, Value(source));
  run_primitive(op, destination, Value(make_broadcast(source, destination.shape())));
}

void fill(const Tensor& destination, Scalar value) {
  static const Op& op = op_named("fill_");
  const DType dtype = destination.dtype();
  Interceptor::report(Interceptor::Touch::kWritten, destination);
  if (destination.numel() == 0 || !backend_of(destination.device()).has_memory()) return;
  run_primitive(op, destination, Value(is_floating(dtype) ? value : value.converted(dtype)));
}

Tensor copy_of(const Tensor& source, DType dtype, Device device) {
  Tensor copy = allocate_tensor(source.shape(), dtype, device);
  copy_into(copy, source);
  return copy;
}

Tensor scalar_tensor(Scalar value, DType dtype, Device device) {
  Tensor tensor = allocate_tensor({}, dtype, device);
  fill(tensor, value);
  return tensor;
}

HostElements::HostElements(const Tensor& source, Access access)
    : tensor_(within_reach(source)), pin_(tensor_.storage(), access) {}

Scalar item(const Tensor& tensor) {
  require(tensor.numel() == 1, "a Tensor with {} elements cannot be converted to Scalar", tensor.numel());
  return HostElements(tensor)[0];
}

}  // namespace eagerly
