/* The device: its memory, and the entry point that registers it. */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const eg_host* services;

static void* allocate(void* data, int32_t index, size_t bytes) {
  (void)data, (void)index;
  Buffer* buffer = malloc(sizeof(Buffer));
  char* contents = malloc(bytes);
  if (buffer == NULL || contents == NULL) {
    free(buffer);
    free(contents);
    return NULL;
  }
  *buffer = (Buffer){bytes, contents};
  return buffer;
}

static void release(void* data, int32_t index, void* memory) {
  (void)data, (void)index;
  free(((Buffer*)memory)->bytes);
  free(memory);
}

static eg_status copy(void* data, int32_t index, int32_t direction, void* memory, size_t offset, void* host,
                      size_t bytes) {
  (void)data, (void)index;
  const Buffer* buffer = memory;
  if (offset + bytes > buffer->size) return services->fail(NULL, EG_ERROR, "the copy reaches beyond its buffer");
  if (direction == EG_COPY_TO_DEVICE) {
    memcpy(buffer->bytes + offset, host, bytes);
  } else {
    memcpy(host, buffer->bytes + offset, bytes);
  }
  return EG_OK;
}

static eg_status describe(void* data, int32_t index, eg_properties* properties) {
  (void)data;
  snprintf(properties->name, sizeof(properties->name), "mydevice number %d", (int)index);
  properties->compute_units = 1;
  return EG_OK;
}

static eg_status init(const eg_host* host) {
  const eg_device device = {
      .struct_size = sizeof(eg_device),
      .abi_version = EG_ABI_VERSION,
      .count = 2,
      .name = "mydevice",
      .allocate = allocate,
      .free = release,
      .copy = copy,
      .properties = describe,
  };
  const eg_kernel* const lists[] = {elementwise_kernels, reduction_kernels, indexing_kernels, NULL};
  int32_t id = 0;
  services = host;
  eg_status status = host->register_device(&device, &id);
  for (const eg_kernel* const* list = lists; *list != NULL; ++list) {
    for (const eg_kernel* kernel = *list; kernel->op != NULL && status == EG_OK; ++kernel) {
      status = host->register_kernel(id, kernel);
    }
  }
  return status;
}

EG_PLUGIN(init);
