#pragma once

namespace eagerly {

// What a language that embeds the core tells it, once, before any tensor exists.
struct Embedding {
  // Set if one lock, such as Python's, is held whenever a tensor or node handle is touched. Reference counts then need
  // no locked instructions, which would otherwise be half the cost of a view.
  bool serializes_handles = false;
  void (*retain_object)(void* object) = nullptr;
  void (*release_object)(void* object) = nullptr;
  // Whether an object has lost its last reference, so that it must not be given another.
  bool (*is_dying)(void* object) = nullptr;
  // These bracket long work that touches no handle.
  void* (*unlock)() = nullptr;
  void (*relock)(void* token) = nullptr;
  // Throws if the user has asked to stop.
  void (*check_interrupt)() = nullptr;
  // Both may throw. The second is asked for a device name that is not registered, and need not know it.
  void (*warn)(const char* message) = nullptr;
  void (*load_backend)(const char* name) = nullptr;
};

extern Embedding embedding;

// Lets the embedding's other threads run for a scope.
class Unlocked {
 public:
  Unlocked() : token_(embedding.unlock != nullptr ? embedding.unlock() : nullptr) {}
  ~Unlocked() {
    if (embedding.relock != nullptr) embedding.relock(token_);
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  void* token_;
};

}  // namespace eagerly
