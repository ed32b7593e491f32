// What the table of backends and the services that fill it share.
#pragma once

#include "eagerly/dispatch/backends.h"
#include "eagerly/dispatch/op.h"

namespace eagerly {

// The host services that an entry point calls.
eg_status register_device(const eg_device* given, int32_t* device_id);
eg_status register_kernel(int32_t device_id, const eg_kernel* given);
eg_status register_collectives(int32_t device_id, const eg_collectives* given);

// The description must be valid.
Backend& add_backend(const eg_device& device);
// Forgets the latest ones, which nothing may have used yet.
void keep_backends(size_t count);
void prepare_for_forks();
// Installs the kernels that waited for an op that now exists.
void install_waiting_kernels();
// Wraps the kernels of a watched backend in ones that note each launch.
void watch_kernels(const Op& op, OpKernels& kernels);

}  // namespace eagerly
