// Moving values between tensors, numbers and host memory. Nothing here records history or bumps a version.
#pragma once

#include "eagerly/dispatch/scalar.h"
#include "eagerly/dispatch/tensor.h"

namespace eagerly {

// Broadcasts, converts and changes device as needed. Overlapping memory behaves as if the source were copied first.
void copy_into(const Tensor& destination, const Tensor& source);
void fill(const Tensor& destination, Scalar value);

// Waits for the device's current stream, and then calls its `copy`.
void transfer_bytes(Device device, int32_t direction, void* memory, size_t offset, void* host, size_t bytes);

// A contiguous copy.
Tensor copy_of(const Tensor& source, DType dtype, Device device);
Tensor scalar_tensor(Scalar value, DType dtype, Device device);

// A tensor's elements where the host can address them. On a device without host memory, that is a copy.
class HostElements {
 public:
  explicit HostElements(const Tensor& source, Access access = Access::kRead);

  const Tensor& tensor() const { return tensor_; }
  // `position` counts elements from the first, as the strides of `tensor()` do.
  void* address(int64_t position) const {
    return static_cast<char*>(pin_.memory()) + (tensor_.offset() + position) * element_size(tensor_.dtype());
  }
  Scalar operator[](int64_t position) const { return Scalar::load(address(position), tensor_.dtype()); }

 private:
  Tensor tensor_;
  Pin pin_;
};

// The value of a tensor with one element.
Scalar item(const Tensor& tensor);

}  // namespace eagerly
