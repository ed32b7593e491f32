#include "device_status.h"

#include <utility>

namespace eagerly {

std::string& failure_message() {
  thread_local std::string message;
  return message;
}

ErrorKind error_kind_of(eg_status status) {
  if (status == EG_INDEX_ERROR) return ErrorKind::kOutOfBounds;
  return status == EG_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kRuntime;
}

void check_status(eg_status status, Device device, const char* action) {
  if (status == EG_OK) return;
  const std::string message = std::exchange(failure_message(), {});
  fail(error_kind_of(status), "the device {} failed to {}: {}", device, action,
       message.empty() ? fmt::format("it returned the status {}", status) : message);
}

}  // namespace eagerly
