#include "eagerly/dispatch/counted.h"

#include "destruction_queue.h"

namespace eagerly {

constinit Embedding embedding;

void Shared::destroy() noexcept {
  static constinit thread_local DestructionQueue<Shared, &Shared::wrapper> queue [[gnu::tls_model("initial-exec")]];
  if (queue.is_deep()) prepare_to_wait();
  queue.destroy(this, [](Shared* dead) { delete dead; });
}

}  // namespace eagerly
