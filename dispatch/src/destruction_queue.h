#pragma once

#include <cstdint>
#include <utility>

namespace eagerly {

// Keeps the destruction of a long chain off the stack: beyond some depth, an object waits for the outermost call.
// `kLink` is a member that a dead object no longer needs. Each thread has its own queue.
template <typename T, auto kLink>
class DestructionQueue {
 public:
  // A level can pass through several frames of the embedding's own destructors.
  bool is_deep() const { return depth_ == 16; }

  template <typename Finish>
  [[gnu::always_inline]] void destroy(T* dead, const Finish& finish) {
    if (is_deep()) {
      dead->*kLink = std::exchange(waiting_, dead);
      return;
    }
    ++depth_;
    finish(dead);
    while (depth_ == 1 && waiting_ != nullptr) finish(std::exchange(waiting_, static_cast<T*>(waiting_->*kLink)));
    --depth_;
  }

 private:
  uint32_t depth_ = 0;
  T* waiting_ = nullptr;
};

}  // namespace eagerly
