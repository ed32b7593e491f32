#include "eagerly/autograd/sharding/absent_storage.h"

namespace eagerly::autograd {
namespace {

// A hook runs in the middle of someone else's op, whose modes are not meant for it.
void call_apart(AbsentStorage::Hook hook) {
  const ScopedMode no_grad(kNoGrad, true);
  const ScopedMode no_inference(kInference, false);
  const ScopedMode no_autocast(kAutocast, false);
  std::exchange(hook, nullptr)();  // a copy, since it may replace itself
}

}  // namespace

std::pair<Tensor, std::shared_ptr<AbsentStorage>> AbsentStorage::make(int64_t count, DType dtype, Device device,
                                                                      Hook gather) {
  require_valid_sizes({count});
  require(backend_of(device).has_memory(), "storage on {} has no elements to be absent", device);
  auto manager = std::make_shared<AbsentStorage>();
  Ref<Storage> storage = Storage::absent(count * element_size(dtype), device, *manager, on_storage_death);
  manager->self_ = manager;
  manager->storage_ = storage.get();
  manager->spec_ = {{count}, dtype};
  manager->device_ = device;
  manager->gather_ = std::move(gather);
  return {tensor_over(std::move(storage), dtype, device, {count}, {1}, 0), manager};
}

void AbsentStorage::on_storage_death(void* manager) {
  auto& own = *static_cast<AbsentStorage*>(static_cast<Residency*>(manager));
  const auto last_owner = std::move(own.self_);
  own.storage_ = nullptr;
  own.withdraw();
  own.gather_ = nullptr;
  own.release_ = nullptr;
}

void AbsentStorage::lend(const Tensor& memory) {
  require(memory.dtype() == spec_.dtype && memory.device() == device_ && memory.numel() == spec_.shape[0],
          "lend: expected {} elements of {} on {}, got {} of {} on {}", spec_.shape[0], spec_.dtype, device_,
          memory.numel(), memory.dtype(), memory.device());
  require(memory.is_contiguous() && memory.offset() == 0 && !memory.storage().is_managed() &&
              memory.storage().is_writable(),
          "lend: the tensor must be contiguous, writable and at the start of an ordinary storage");
  require(pins_ == 0 || memory.shares_storage(memory_), "lend: a kernel or an exported array still uses other memory");
  if (storage_ == nullptr) return;
  storage_->lend(memory.description()->memory, true);
  is_present_ = true;
  memory_ = make_alias(memory);
}

void AbsentStorage::withdraw() {
  is_present_ = false;
  if (storage_ != nullptr) storage_->lend(pins_ > 0 ? memory_.description()->memory : nullptr, false);
  if (pins_ == 0) memory_ = Tensor();
}

void AbsentStorage::acquire(Storage& /*storage*/, Access access) {
  if (!is_present_) {
    require(!is_gathering_,
            "absent storage was touched while it was being gathered, by its own hook or another thread");
    is_gathering_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_gathering_, [](bool* flag) { *flag = false; });
    call_apart(gather_);
    require(is_present_, "a tensor's storage is absent, and its gather hook lent it no memory");
  }
  ++pins_;
  if (access == Access::kRead) return;
  ++writers_;
  is_written_ = true;
}

void AbsentStorage::release(Storage& /*storage*/, Access access) noexcept {
  if (access == Access::kWrite) --writers_;
  if (--pins_ > 0) return;
  if (release_ && !std::exchange(is_releasing_, true)) {
    call_apart(release_);
    is_releasing_ = false;
  }
  if (!is_present_) withdraw();
}

}  // namespace eagerly::autograd
