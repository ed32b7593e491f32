#pragma once

#include "eagerly/backend.h"

// Registers the device "cpu" and its kernels.
extern "C" eg_status eg_cpu_backend_init(const eg_host* host);
