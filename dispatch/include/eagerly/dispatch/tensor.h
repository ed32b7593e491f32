#pragma once

#include <cstdint>

#include "eagerly/dispatch/shape.h"
#include "eagerly/dispatch/storage.h"

namespace eagerly {

struct TensorImpl;

// A counted handle, which may be undefined. Constness belongs to the handle, not to the tensor.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(TensorImpl* shared);
  Tensor(const Tensor& other) : Tensor(other.impl()) {}
  Tensor(Tensor&& other) noexcept : description_(std::exchange(other.description_, nullptr)) {}
  ~Tensor();
  // The old value goes last, since its destruction can run arbitrary code.
  Tensor& operator=(Tensor other) noexcept {
    std::swap(description_, other.description_);
    return *this;
  }
  static Tensor adopt(TensorImpl* owned);

  bool defined() const { return description_ != nullptr; }
  bool is(const Tensor& other) const { return description_ == other.description_; }
  TensorImpl* impl() const;
  constexpr const eg_tensor* description() const { return description_; }

  DType dtype() const { return static_cast<DType>(description_->dtype); }
  Device device() const;
  int64_t rank() const { return description_->rank; }
  int64_t numel() const { return description_->numel; }
  int64_t offset() const { return description_->offset; }
  IntList shape() const { return {description_->sizes, static_cast<size_t>(rank())}; }
  IntList strides() const { return {description_->strides, static_cast<size_t>(rank())}; }
  // `dim` must be in range and non-negative.
  int64_t size(int64_t dim) const { return description_->sizes[dim]; }
  int64_t stride(int64_t dim) const { return description_->strides[dim]; }
  bool is_contiguous() const { return (description_->flags & EG_TENSOR_CONTIGUOUS) != 0; }
  Storage& storage() const;
  bool shares_storage(const Tensor& other) const { return &storage() == &other.storage(); }
  Version& version() const;
  // The tensor that this one is a view of, or undefined. A base has no base.
  const Tensor& base() const;

 private:
  // An array of handles is also the array of descriptions that a kernel expects.
  eg_tensor* description_ = nullptr;
};

using TensorList = List<Tensor>;

// The version of a tensor whose writes are counted apart from its storage's, as those through `.data` are.
struct PrivateVersion final : Shared {
  void visit_references(ReferenceVisitor& /*visitor*/) const override {}
  Version version;
};

// A tensor is its own description for kernels, so a launch converts nothing.
struct TensorImpl : eg_tensor, Counted, PoolAllocated<Pooled::kTensor> {
  // Leaves the sizes, strides, numel, flags and storage to the caller.
  [[gnu::always_inline]] TensorImpl(DType type, Device place, int64_t dimensions) : device(place) {
    struct_size = sizeof(eg_tensor);
    dtype = static_cast<eg_dtype>(type);
    offset = 0;
    set_rank(dimensions);
  }
  TensorImpl(const TensorImpl&) = delete;
  TensorImpl& operator=(const TensorImpl&) = delete;
  ~TensorImpl() { free_dimensions(); }

  int64_t* mutable_sizes() { return const_cast<int64_t*>(sizes); }
  int64_t* mutable_strides() { return const_cast<int64_t*>(strides); }
  // `memory` is then right unless the storage is managed, in which case launches take it from a Pin.
  void set_storage(Ref<Storage> owned) {
    memory = owned->memory_;
    storage = std::move(owned);
  }
  // Derives numel and contiguity from sizes and strides.
  void finish_geometry();
  // Takes another tensor's storage, geometry, dtype and device, and stops being a view.
  void assign_data(const TensorImpl& source);
  void visit_references(ReferenceVisitor& visitor) const;
  static void destroy(TensorImpl* impl) noexcept;

  Device device;
  bool untracked_view = false;  // made with gradients off, so it does not follow its base's history
  bool is_inference = (this_thread.modes & kInference) != 0;  // an alias has its source's
  Ref<Storage> storage;
  Tensor base;
  Ref<PrivateVersion> private_version;
  Ref<Shared> autograd;

 private:
  [[gnu::always_inline]] void set_rank(int64_t dimensions) {
    if (dimensions <= static_cast<int64_t>(kInlineRank)) [[likely]] {
      sizes = inline_dimensions_;
      strides = inline_dimensions_ + kInlineRank;
    } else {
      allocate_dimensions(dimensions);
    }
    rank = static_cast<int32_t>(dimensions);
  }
  void allocate_dimensions(int64_t dimensions);
  void free_dimensions() {
    if (sizes != inline_dimensions_) [[unlikely]] {
      delete[] sizes;
    }
  }

  int64_t inline_dimensions_[2 * kInlineRank];
};

inline TensorImpl* Tensor::impl() const { return static_cast<TensorImpl*>(description_); }
inline Device Tensor::device() const { return impl()->device; }
inline Storage& Tensor::storage() const { return *impl()->storage; }
inline const Tensor& Tensor::base() const { return impl()->base; }
inline Version& Tensor::version() const {
  return impl()->private_version ? impl()->private_version->version : storage().version();
}

inline Tensor::Tensor(TensorImpl* shared) : description_(shared) {
  if (shared != nullptr) shared->add_reference();
}
[[gnu::always_inline]] inline Tensor::~Tensor() {
  if (defined() && impl()->drop_reference()) TensorImpl::destroy(impl());
}
inline Tensor Tensor::adopt(TensorImpl* owned) {
  Tensor result;
  result.description_ = owned;
  return result;
}

// A contiguous tensor with uninitialised elements. Raises on negative or overflowing sizes.
Tensor allocate_tensor(IntList shape, DType dtype, Device device);
// The same, with the dimensions in memory in the order that `model` has them.
Tensor allocate_like(const Tensor& model, DType dtype, Device device);
// A tensor over existing storage. Raises if it would reach beyond it.
Tensor tensor_over(Ref<Storage> storage, DType dtype, Device device, IntList shape, IntList strides, int64_t offset);

// Shares the storage and version of `source`. The caller fills in sizes and strides, and calls `finish_geometry`.
[[gnu::always_inline]] inline Tensor begin_alias(const Tensor& source, int64_t rank) {
  auto* impl = new TensorImpl(source.dtype(), source.device(), rank);
  impl->offset = source.offset();
  impl->is_inference = source.impl()->is_inference;
  impl->set_storage(source.impl()->storage);
  if (source.impl()->private_version) [[unlikely]] {
    impl->private_version = source.impl()->private_version;
  }
  return Tensor::adopt(impl);
}
// The same elements, without a base or history.
Tensor make_alias(const Tensor& source);
// An alias that is broadcast to `shape`, to which `source` must be known to broadcast.
Tensor make_broadcast(const Tensor& source, IntList shape);

// Makes a new alias of `source` a view, which autograd keeps in step with its base.
[[gnu::always_inline]] inline void link_view(const Tensor& alias, const Tensor& source) {
  alias.impl()->base = source.base().defined() ? source.base() : source;
  alias.impl()->untracked_view = source.impl()->untracked_view || (this_thread.modes & kUnrecordedModes) != 0;
}

inline void TensorImpl::finish_geometry() {
  int64_t count = 1;
  bool contiguous = true;
  for (int32_t dim = rank - 1; dim >= 0; --dim) {
    contiguous = contiguous && (sizes[dim] == 1 || strides[dim] == count);
    count *= sizes[dim];
  }
  numel = count;
  flags = contiguous || count == 0 ? EG_TENSOR_CONTIGUOUS : 0;
}

// Raises unless every size is non-negative and the bytes that they span, with zeros taken as one, fit in an int64.
void require_valid_sizes(IntList shape);

}  // namespace eagerly
