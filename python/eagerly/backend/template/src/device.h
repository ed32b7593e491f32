/* What the device and its kernels share. */
#ifndef DEVICE_H
#define DEVICE_H

#include "eagerly/backend.h"

/* What a handle points to. Eagerly never looks inside. */
typedef struct {
  size_t size;
  char* bytes;
} Buffer;

/* Each list of kernels ends with an entry that has no op. */
extern const eg_kernel elementwise_kernels[];
extern const eg_kernel reduction_kernels[];
extern const eg_kernel indexing_kernels[];

#define KERNEL(name, types, function)                                                                          \
  {                                                                                                            \
    .struct_size = sizeof(eg_kernel), .dtypes = EG_DTYPES_ALL, .flags = EG_KERNEL_TAKES_NUMBERS, .op = (name), \
    .signature = (types), .run = (function)                                                                    \
  }

#endif
