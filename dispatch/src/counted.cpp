#include "eagerly/dispatch/counted.h"

namespace eagerly {

constinit Embedding embedding;

namespace {

// A level can pass through several frames of the embedding's own destructors.
constexpr uint32_t kMaxDestructionDepth = 16;

// Dead objects have no wrapper, so that field links the queue.
constinit thread_local Shared* queued [[gnu::tls_model("initial-exec")]] = nullptr;

}  // namespace

void Shared::destroy() noexcept {
  uint32_t& depth = this_thread.destruction_depth;
  if (depth == kMaxDestructionDepth) {
    wrapper = std::exchange(queued, this);
    return;
  }
  ++depth;
  delete this;
  while (depth == 1 && queued != nullptr) delete std::exchange(queued, static_cast<Shared*>(queued->wrapper));
  --depth;
}

}  // namespace eagerly
