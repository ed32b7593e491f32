#include "stack_room.h"

#include <pthread.h>

#include <algorithm>
#include <cstdint>

#include "object.h"

namespace eagerly::python {
namespace {

// For the kernels that the innermost call runs.
constexpr size_t kReservedBytes = size_t{256} << 10;

struct Reserve {
  bool is_known = false;
  uintptr_t start = 0;
  size_t bytes = 0;
};

// Initial-exec gives all of this module's thread-local data a fixed place. Otherwise a thread's first use allocates it,
// and the loader ends the process if that fails.
constinit thread_local Reserve reserve [[gnu::tls_model("initial-exec")]];

Reserve find_reserve() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {.is_known = true};
  void* lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return {true, reinterpret_cast<uintptr_t>(lowest), std::min(kReservedBytes, bytes / 2)};
}

}  // namespace

void require_stack_room() {
  if (!reserve.is_known) reserve = find_reserve();
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - reserve.start >= reserve.bytes) return;
  PyErr_SetString(PyExc_RecursionError,
                  "modules, backward passes, hooks and custom functions nest too deeply for this thread's stack");
  throw PythonError();
}

}  // namespace eagerly::python
