// Failures of a backend's functions that have no context.
#pragma once

#include <string>

#include "eagerly/backend.h"
#include "eagerly/dispatch/device.h"

namespace eagerly {

// What this thread's latest such failure said. It outlives the C frames that an exception could not cross.
std::string& failure_message();

ErrorKind error_kind_of(eg_status status);

// Raises unless the status is EG_OK. `action` completes "failed to".
void check_status(eg_status status, Device device, const char* action);

}  // namespace eagerly
