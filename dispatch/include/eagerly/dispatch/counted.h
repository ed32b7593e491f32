// Reference counting that an embedding's garbage collector can see through.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "eagerly/dispatch/embedding.h"
#include "eagerly/dispatch/pool.h"

namespace eagerly {

// Starts at one.
class RefCount {
 public:
  uint32_t get() const { return count_.load(std::memory_order_acquire); }

  [[gnu::always_inline]] void increment() {
    if (embedding.serializes_handles) [[likely]] {
      count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    } else {
      count_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  // Whether that was the last reference.
  [[gnu::always_inline]] bool decrement() {
    const uint32_t count = get();
    if (count == 1) return true;
    if (embedding.serializes_handles) [[likely]] {
      count_.store(count - 1, std::memory_order_relaxed);
      return false;
    }
    return count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

 private:
  std::atomic<uint32_t> count_{1};
};

// Something that the embedding may wrap in an object of its own. The wrapper holds one reference, and every other
// reference also counts as one to the wrapper. So the wrapper, with its identity and attributes, lasts as long as C++
// needs it, and a collector can account for each of those references.
struct Counted {
  [[gnu::always_inline]] void add_reference() {
    references.increment();
    if (wrapper != nullptr) embedding.retain_object(wrapper);
  }

  // Whether that was the last reference. A wrapper clears `wrapper` before it drops its own.
  [[gnu::always_inline]] bool drop_reference() {
    void* const object = wrapper;
    if (references.decrement()) return true;
    if (object != nullptr) embedding.release_object(object);
    return false;
  }

  RefCount references;
  void* wrapper = nullptr;
};

// An owning pointer to something with `retain` and `release`.
template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* shared) : pointer_(shared) {
    if (pointer_ != nullptr) pointer_->retain();
  }
  Ref(const Ref& other) : Ref(other.pointer_) {}
  Ref(Ref&& other) noexcept : pointer_(other.leak()) {}
  template <typename Derived>
  Ref(Ref<Derived> other) : pointer_(other.leak()) {}
  [[gnu::always_inline]] ~Ref() {
    if (pointer_ != nullptr) pointer_->release();
  }
  // The old value goes last, since its destruction can run arbitrary code.
  Ref& operator=(Ref other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }

  static Ref adopt(T* owned) {
    Ref result;
    result.pointer_ = owned;
    return result;
  }
  T* leak() { return std::exchange(pointer_, nullptr); }

  T* get() const { return pointer_; }
  T* operator->() const { return pointer_; }
  T& operator*() const { return *pointer_; }
  explicit operator bool() const { return pointer_ != nullptr; }

 private:
  T* pointer_ = nullptr;
};

template <typename T, typename... Args>
Ref<T> make_ref(Args&&... arguments) {
  return Ref<T>::adopt(new T(std::forward<Args>(arguments)...));
}

class Shared;
class Tensor;

// Is shown each reference that something owns, once.
class ReferenceVisitor {
 public:
  virtual ~ReferenceVisitor() = default;
  virtual void tensor(const Tensor& tensor) = 0;  // may be undefined
  virtual void shared(Shared* shared) = 0;        // may be null
  virtual void object(void* object) = 0;          // one of the embedding's
};

// A link in an autograd graph. Chains of these can be millions long, so deep destruction is queued, not nested.
class Shared : public Counted, public PoolAllocated<Pooled::kOther> {
 public:
  Shared() = default;
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  virtual ~Shared() = default;

  virtual void visit_references(ReferenceVisitor& visitor) const = 0;

  void retain() { add_reference(); }
  void release() {
    if (drop_reference()) destroy();
  }

 protected:
  // Comes before a dead object is queued. Its owner will be gone by the time that its destructor runs.
  virtual void prepare_to_wait() noexcept {}

 private:
  void destroy() noexcept;
};

}  // namespace eagerly
