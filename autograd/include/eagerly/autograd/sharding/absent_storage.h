// Tensors that keep their shape while their elements are elsewhere, as a sharded parameter's are.
#pragma once

#include <functional>
#include <memory>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::autograd {

// Manages one storage, which borrows the memory of an ordinary tensor while it is present. The storage keeps this
// alive, and drops the hooks when it dies. Hooks run with gradients, inference mode and autocast off.
class AbsentStorage final : public Residency {
 public:
  using Hook = std::function<void()>;

  // A vector over a new, absent storage. Whatever touches it first calls `gather`, which must call `lend` or throw.
  static std::pair<Tensor, std::shared_ptr<AbsentStorage>> make(int64_t count, DType dtype, Device device, Hook gather);

  // Makes the storage present. While it is pinned, only the memory that it already has will do.
  void lend(const Tensor& memory);
  // Makes it absent. What has pinned it goes on using the memory, which is let go after that.
  void withdraw();
  // Called each time the last pin goes, unless it is running already. It may be empty, and must not throw.
  void set_release_hook(Hook hook) { release_ = std::move(hook); }

  bool manages(const Tensor& tensor) const { return &tensor.storage() == storage_; }
  bool is_present() const { return is_present_; }
  bool is_pinned() const { return pins_ > 0; }
  // Whether it may have been written since the last call.
  bool take_written() { return std::exchange(is_written_, writers_ > 0); }

  void acquire(Storage& storage, Access access) override;
  void release(Storage& storage, Access access) noexcept override;

 private:
  static void on_storage_death(void* manager);

  std::shared_ptr<AbsentStorage> self_;
  Storage* storage_ = nullptr;
  TensorSpec spec_{};
  Device device_;
  Hook gather_;
  Hook release_;
  Tensor memory_;
  int64_t pins_ = 0;
  int64_t writers_ = 0;
  bool is_present_ = false;
  bool is_written_ = false;
  bool is_gathering_ = false;
  bool is_releasing_ = false;
};

}  // namespace eagerly::autograd
