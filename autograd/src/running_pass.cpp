#include <atomic>

#include "eagerly/autograd/engine.h"

namespace eagerly::autograd {
namespace {

constinit thread_local RunningPass* innermost [[gnu::tls_model("initial-exec")]] = nullptr;
constinit std::atomic<uint64_t> last_id = 0;

}  // namespace

RunningPass::RunningPass() : outer_(std::exchange(innermost, this)) {}

RunningPass::~RunningPass() { innermost = outer_; }

RunningPass* RunningPass::current() { return innermost; }

uint64_t RunningPass::id() {
  if (id_ == 0) id_ = last_id.fetch_add(1, std::memory_order_relaxed) + 1;
  return id_;
}

void RunningPass::run_callbacks() {
  node_ = nullptr;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read.
  for (size_t i = 0; i < callbacks_.size(); ++i) std::exchange(callbacks_[i], nullptr)();
}

}  // namespace eagerly::autograd
