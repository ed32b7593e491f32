#include "eagerly/dispatch/copy.h"

#include <array>
#include <optional>

#include "device_status.h"
#include "eagerly/dispatch/fallback.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"
#include "eagerly/dispatch/streams.h"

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

// Moves everything from the first element to the last, between tensors that are laid out alike.
void transfer(const Tensor& on_device, const Tensor& on_host, int32_t direction) {
  const bool to_device = direction == EG_COPY_TO_DEVICE;
  const Pin pin(on_device.storage(), to_device ? Access::kWrite : Access::kRead);
  const HostElements host(on_host, to_device ? Access::kRead : Access::kWrite);
  const Device device = on_device.device();
  const ByteRange range = bytes_of(on_device, /*by_address=*/false);
  void* const address = host.address(0);
  std::optional<Unlocked> unlocked;
  if (backend_of(device).device.synchronize != nullptr || on_device.numel() >= kLongKernelElements) unlocked.emplace();
  transfer_bytes(device, direction, pin.memory(), range.begin, address, range.end - range.begin);
}

bool are_laid_out_alike(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && same_shape(a.shape(), b.shape()) &&
         ((a.is_contiguous() && b.is_contiguous()) || same_shape(a.strides(), b.strides()));
}

Tensor host_twin(const Tensor& model) {
  const ByteRange range = bytes_of(model, /*by_address=*/false);
  return tensor_over(Storage::allocate(range.end - range.begin, Device()), model.dtype(), Device(), model.shape(),
                     model.strides(), 0);
}

// Conversions and reordering are done on the host where they can be, so that these two seldom need a kernel.
void download(const Tensor& destination, const Tensor& source) {
  if (are_laid_out_alike(destination, source) && is_dense(destination)) {
    return transfer(source, destination, EG_COPY_TO_HOST);
  }
  if (extent(source.shape(), source.strides()) > source.numel()) {
    return download(destination, copy_of(source, source.dtype(), source.device()));
  }
  const Tensor twin = host_twin(source);
  transfer(source, twin, EG_COPY_TO_HOST);
  copy_into(destination, twin);
}

void upload(const Tensor& destination, const Tensor& source) {
  if (!is_dense(destination) || destination.numel() != source.numel()) {
    return copy_into(destination, copy_of(source, destination.dtype(), destination.device()));
  }
  if (are_laid_out_alike(destination, source)) return transfer(destination, source, EG_COPY_TO_DEVICE);
  const Tensor twin = host_twin(destination);
  copy_into(twin, source);
  transfer(destination, twin, EG_COPY_TO_DEVICE);
}

[[gnu::noinline]] void copy_across(const Tensor& destination, const Tensor& source) {
  if (destination.device() == Device()) return download(destination, source);
  if (source.device() == Device()) return upload(destination, source);
  const Tensor on_host = allocate_like(source, source.dtype(), Device());
  download(on_host, source);
  upload(destination, on_host);
}

}  // namespace

void transfer_bytes(Device device, int32_t direction, void* memory, size_t offset, void* host, size_t bytes) {
  if (bytes == 0) return;
  const eg_device& callbacks = backend_of(device).device;
  if (callbacks.synchronize != nullptr) synchronize(current_stream(device));
  check_status(callbacks.copy(callbacks.data, device.index, direction, memory, offset, host, bytes), device, "copy");
}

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
  if (source.device() != destination.device()) return copy_across(destination, source);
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
