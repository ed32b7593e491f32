// An asynchronous device with streams, over the template's kernels. It runs queued work as late as the interface
// allows, so that any missing wait shows. QUEUED_FAULT plants a fault, and QUEUED_CAPACITY limits its memory.
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

extern "C" {
#include "device.h"
}

namespace {

struct Queue {
  std::deque<std::function<void()>> work;
  int64_t finished = 0;
};

struct Mark {
  Queue* queue;
  int64_t position;
};

const eg_host* services = nullptr;
std::recursive_mutex mutex;
std::list<Queue>& queues = *new std::list<Queue>(1);  // the default first
std::string failure;
std::string fault;
size_t capacity = size_t{1} << 40;
size_t used = 0;

Queue& queue_of(void* stream) { return stream != nullptr ? *static_cast<Queue*>(stream) : queues.front(); }
Mark end_of(Queue& queue) { return {&queue, queue.finished + std::ssize(queue.work)}; }

void run_until(Mark mark) {
  for (Queue& queue = *mark.queue; queue.finished < mark.position; ++queue.finished) {
    queue.work.front()();
    queue.work.pop_front();
  }
}

eg_status report() {
  return failure.empty() ? EG_OK : services->fail(nullptr, EG_ERROR, std::exchange(failure, {}).c_str());
}

// A call with its own copy of everything that the host lends.
class Deferred {
 public:
  Deferred(const eg_context& context, const eg_value* values, int32_t count)
      : context_(context), host_(*context.host), values_(values, values + count) {
    for (eg_value& value : values_) {
      if (value.tag == EG_VALUE_INTS) value.as.integers = keep(value.as.integers, value.count);
      if (value.tag != EG_VALUE_TENSOR) continue;
      eg_tensor& tensor = tensors_.emplace_back(*value.as.tensor);
      tensor.sizes = keep(tensor.sizes, tensor.rank);
      tensor.strides = keep(tensor.strides, tensor.rank);
      value.as.tensor = &tensor;
    }
    context_.host = &host_;
    context_.device_data = this;
    host_.fail = [](eg_context*, eg_status status, const char* message) { return failure = message, status; };
    host_.scratch = [](eg_context* own, size_t bytes) -> void* {
      auto& self = *static_cast<Deferred*>(own->device_data);
      self.scratch_bytes_.resize(bytes);
      return &(self.scratch_ = {bytes, self.scratch_bytes_.data()});
    };
  }

  void run() {
    const auto& kernel = *static_cast<const eg_kernel*>(context_.kernel_data);
    kernel.run(&context_, values_.data(), static_cast<int32_t>(values_.size()));
  }

 private:
  const int64_t* keep(const int64_t* list, int32_t count) { return lists_.emplace_back(list, list + count).data(); }

  eg_context context_;
  eg_host host_;
  std::vector<eg_value> values_;
  std::list<eg_tensor> tensors_;
  std::list<std::vector<int64_t>> lists_;
  std::vector<char> scratch_bytes_;
  Buffer scratch_{};
};

eg_status enqueue(eg_context* context, const eg_value* values, int32_t count) {
  const std::lock_guard lock(mutex);
  auto call = std::make_shared<Deferred>(*context, values, count);
  queue_of(context->host->stream(context)).work.emplace_back([call] { call->run(); });
  return EG_OK;
}

eg_status enqueue_additions(eg_context* context, const eg_value* values, int32_t count) {
  constexpr int32_t kValuesPerCall = 4;
  if (fault == "foreach" && count > kValuesPerCall) count -= kValuesPerCall;
  for (int32_t at = 0; at < count; at += kValuesPerCall) enqueue(context, values + at, kValuesPerCall);
  return EG_OK;
}

void* allocate(void* /*data*/, int32_t /*index*/, size_t bytes) {
  const std::lock_guard lock(mutex);
  if (bytes > capacity - used) return nullptr;
  used += bytes;
  return new Buffer{bytes, new char[bytes]};
}

void release(void* /*data*/, int32_t /*index*/, void* memory) {
  const std::lock_guard lock(mutex);
  auto* buffer = static_cast<Buffer*>(memory);
  used -= buffer->size;
  // The block is kept, so that work which still uses it gives a wrong number rather than a crash.
  std::memset(buffer->bytes, 0x55, buffer->size);
}

eg_status copy(void* /*data*/, int32_t /*index*/, int32_t direction, void* memory, size_t offset, void* host,
               size_t bytes) {
  const std::lock_guard lock(mutex);
  char* own = static_cast<Buffer*>(memory)->bytes + offset;
  direction == EG_COPY_TO_DEVICE ? std::memcpy(own, host, bytes) : std::memcpy(host, own, bytes);
  return EG_OK;
}

eg_status synchronize(void* /*data*/, int32_t /*index*/) {
  const std::lock_guard lock(mutex);
  for (Queue& queue : queues) {
    if (fault != "synchronize" || &queue == &queues.front()) run_until(end_of(queue));
  }
  return report();
}

constexpr eg_streams kStreams = {
    .struct_size = sizeof(eg_streams),
    .create_stream = [](void*, int32_t, int32_t, void** stream) -> eg_status {
      const std::lock_guard lock(mutex);
      *stream = &queues.emplace_back();
      return EG_OK;
    },
    .record_event = [](void*, int32_t, void* stream, int32_t, void** event) -> eg_status {
      const std::lock_guard lock(mutex);
      *event = new Mark(end_of(queue_of(stream)));
      return EG_OK;
    },
    .destroy_event = [](void*, int32_t, void* event) { delete static_cast<Mark*>(event); },
    .query_event = [](void*, int32_t, void* event, int32_t* has_happened) -> eg_status {
      const std::lock_guard lock(mutex);
      const Mark mark = *static_cast<Mark*>(event);
      *has_happened = fault == "query_event" || mark.queue->finished >= mark.position ? 1 : 0;
      return EG_OK;
    },
    .synchronize_event = [](void*, int32_t, void* event) -> eg_status {
      const std::lock_guard lock(mutex);
      if (fault != "synchronize_event") run_until(*static_cast<Mark*>(event));
      return report();
    },
    .wait_event = [](void*, int32_t, void* stream, void* event) -> eg_status {
      const std::lock_guard lock(mutex);
      if (fault != "wait_event")
        queue_of(stream).work.emplace_back([mark = *static_cast<Mark*>(event)] { run_until(mark); });
      return EG_OK;
    },
    // Counts kernels instead of time.
    .elapsed = [](void*, int32_t, void* start, void* end, double* milliseconds) -> eg_status {
      *milliseconds = static_cast<double>(static_cast<Mark*>(end)->position - static_cast<Mark*>(start)->position);
      return EG_OK;
    },
};

eg_status init(const eg_host* host) {
  services = host;
  if (const char* planted = std::getenv("QUEUED_FAULT")) fault = planted;
  if (const char* limit = std::getenv("QUEUED_CAPACITY")) capacity = std::stoull(limit);
  eg_device device{};
  device.struct_size = sizeof(eg_device);
  device.abi_version = EG_ABI_VERSION;
  device.count = 1;
  device.name = "queued";
  device.allocate = allocate;
  device.free = release;
  device.copy = copy;
  if (fault != "claims_to_be_synchronous") device.synchronize = synchronize;
  if (device.synchronize != nullptr && fault != "no_streams") device.streams = &kStreams;
  int32_t id = 0;
  if (host->register_device(&device, &id) != EG_OK) return EG_ERROR;
  for (const eg_kernel* list : {elementwise_kernels, reduction_kernels, indexing_kernels}) {
    for (const eg_kernel* inner = list; inner->op != nullptr; ++inner) {
      eg_kernel kernel = *inner;
      kernel.run = enqueue;
      kernel.data = inner;
      host->register_kernel(id, &kernel);
      if (std::strcmp(inner->op, "add") != 0) continue;
      kernel.op = "_foreach_add";
      kernel.run = enqueue_additions;
      host->register_kernel(id, &kernel);
    }
  }
  return EG_OK;
}

}  // namespace

EG_PLUGIN(init);
