#include "eagerly/dispatch/storage.h"

#include "destruction_queue.h"
#include "device_status.h"
#include "eagerly/dispatch/inspection.h"

namespace eagerly {

Ref<Storage> Storage::allocate_apart(size_t bytes, Device device) {
  const Backend& backend = backend_of(device);
  const Kind kind = !backend.has_memory() ? Kind::kNoMemory : backend.is_guarded ? Kind::kGuarded : Kind::kCached;
  void* block = pool_allocate(kHeaderBytes, Pooled::kStorage);
  auto storage = Ref<Storage>::adopt(::new (block) Storage(kind, device, nullptr, bytes));
  storage->restore();
  return storage;
}

Ref<Storage> Storage::borrow(void* memory, size_t bytes, Device device, Deleter deleter, void* owner, bool writable) {
  auto* storage = ::new (pool_allocate(kHeaderBytes, Pooled::kStorage)) Storage(Kind::kBorrowed, device, memory, bytes);
  storage->deleter_ = deleter;
  storage->owner_ = owner;
  storage->writable_ = writable;
  return Ref<Storage>::adopt(storage);
}

Ref<Storage> Storage::absent(size_t bytes, Device device, Residency& manager, Deleter deleter) {
  auto* storage = ::new (pool_allocate(kHeaderBytes, Pooled::kStorage)) Storage(Kind::kLent, device, nullptr, bytes);
  storage->residency_ = &manager;
  storage->resident_ = false;
  storage->deleter_ = deleter;
  storage->owner_ = &manager;
  return Ref<Storage>::adopt(storage);
}

void Storage::free_memory() noexcept {
  if (memory_ == nullptr || (kind_ != Kind::kCached && kind_ != Kind::kGuarded)) return;
  if (kind_ == Kind::kGuarded) check_guard_margin(device_, memory_, bytes_);
  allocator_of(device_).free(std::exchange(memory_, nullptr), bytes_ + (kind_ == Kind::kGuarded ? kGuardBytes : 0));
}

void Storage::destroy_apart() noexcept {
  if (kind_ != Kind::kBorrowed) {
    if (kind_ == Kind::kLent) deleter_(owner_);
    free_memory();
    return pool_free(this, kHeaderBytes, Pooled::kStorage);
  }
  // The owner may have borrowed the memory from another storage, and so on.
  static constinit thread_local DestructionQueue<Storage, &Storage::memory_> queue [[gnu::tls_model("initial-exec")]];
  queue.destroy(this, [](Storage* dead) {
    dead->deleter_(dead->owner_);
    pool_free(dead, kHeaderBytes, Pooled::kStorage);
  });
}

void Storage::evict() {
  require(is_managed(), "only a managed storage can be evicted");
  require(pins_.get() == 1, "a storage cannot be evicted while a kernel or an exported array uses it");
  free_memory();
  resident_ = false;
}

void* Storage::restore() {
  if (memory_ == nullptr && (kind_ == Kind::kCached || kind_ == Kind::kGuarded)) {
    memory_ = allocator_of(device_).allocate(bytes_ + (kind_ == Kind::kGuarded ? kGuardBytes : 0));
    if (memory_ == nullptr) {
      if (const std::string cause = std::exchange(failure_message(), {}); !cause.empty()) {
        fail(ErrorKind::kOutOfMemory, "cannot allocate {} bytes on {}: {}", bytes_, device_, cause);
      }
      fail(ErrorKind::kOutOfMemory, "out of memory: cannot allocate {} bytes on {}, where {} are in use", bytes_,
           device_, allocator_of(device_).stats().allocated);
    }
    if (kind_ == Kind::kGuarded) write_guard_pattern(device_, memory_, bytes_);
  }
  resident_ = true;
  return memory_;
}

Pin::Pin(Storage& storage, Access access) : storage_(&storage), residency_(storage.residency_), access_(access) {
  if (residency_ != nullptr) {
    residency_->acquire(storage, access);
    if (!storage.resident_) {
      residency_->release(storage, access);
      fail(ErrorKind::kRuntime, "a tensor's storage is absent, and its manager did not restore it");
    }
  }
  storage.pins_.increment();
}

Pin::~Pin() {
  if (!storage_) return;
  storage_->pins_.decrement();
  if (residency_ != nullptr) residency_->release(*storage_, access_);
}

}  // namespace eagerly
