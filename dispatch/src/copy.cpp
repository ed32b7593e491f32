#include "eagerly/dispatch/copy.h"

#include <array>

#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"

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
    fail_without_kernel(op, device, destination.dtype());
  }
}

// Both tensors are contiguous, and agree in dtype and size.
void transfer(const Tensor& on_device, const Tensor& on_host, int32_t direction) {
  const bool to_device = direction == EG_COPY_TO_DEVICE;
  const Pin pin(on_device.storage(), to_device ? Access::kWrite : Access::kRead);
  const HostElements host(on_host, to_device ? Access::kRead : Access::kWrite);
  const eg_device& device = backend_of(on_device.device()).device;
  const int64_t size = element_size(on_device.dtype());
  const eg_status status = device.copy(device.data, on_device.device().index, direction, pin.memory(),
                                       on_device.offset() * size, host.address(0), on_device.numel() * size);
  require(status == EG_OK, "copy_: the device {} failed to copy, with the status {}", on_device.device(), status);
}

// A contiguous copy on another device, by way of the host.
Tensor moved(const Tensor& source, Device device) {
  Tensor staged = source.is_contiguous() ? source : copy_of(source, source.dtype(), source.device());
  if (staged.device() != Device()) {
    Tensor on_host = allocate_tensor(source.shape(), source.dtype(), Device());
    transfer(staged, on_host, EG_COPY_TO_HOST);
    staged = std::move(on_host);
  }
  if (device == Device()) return staged;
  Tensor on_device = allocate_tensor(source.shape(), source.dtype(), device);
  transfer(on_device, staged, EG_COPY_TO_DEVICE);
  return on_device;
}

}  // namespace

void copy_into(const Tensor& destination, const Tensor& source) {
  static const Op& op = op_named("copy_");
  const bool matches = same_shape(source.shape(), destination.shape());
  require(matches || broadcasts_to(source.shape(), destination.shape()),
          "copy_: a tensor of shape {} cannot be broadcast to the shape {}", source.shape(), destination.shape());
  require_writable("copy_", destination);
  if (!backend_of(destination.device()).has_memory()) return;
  if (!backend_of(source.device()).has_memory()) {
    fail(ErrorKind::kNotImplemented, "Cannot copy out of a {} tensor; it has no data", source.device());
  }
  if (destination.numel() == 0) return;
  if (source.device() != destination.device()) return copy_into(destination, moved(source, destination.device()));
  if (may_clobber(destination, source)) return copy_into(destination, copy_of(source, source.dtype(), source.device()));
  if (matches) return run_primitive(op, destination, Value(source));
  run_primitive(op, destination, Value(make_broadcast(source, destination.shape())));
}

void fill(const Tensor& destination, Scalar value) {
  static const Op& op = op_named("fill_");
  const DType dtype = destination.dtype();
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
    : tensor_(backend_of(source.device()).has_host_memory() ? source : copy_of(source, source.dtype(), Device())),
      pin_(tensor_.storage(), access) {}

Scalar item(const Tensor& tensor) {
  require(tensor.numel() == 1, "a Tensor with {} elements cannot be converted to Scalar", tensor.numel());
  return HostElements(tensor)[0];
}

}  // namespace eagerly
