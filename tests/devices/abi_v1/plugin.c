/* A plug-in for version 1 of the interface. Like the header beside it, it never changes. */
#include <stdlib.h>
#include <string.h>

#include "eagerly/backend.h"

static int waits;

static void* allocate(void* data, int32_t index, size_t bytes) { return (void)data, (void)index, malloc(bytes); }

static void release(void* data, int32_t index, void* memory) { (void)data, (void)index, free(memory); }

static eg_status copy(void* data, int32_t index, int32_t direction, void* memory, size_t offset, void* host,
                      size_t bytes) {
  (void)data, (void)index;
  char* own = (char*)memory + offset;
  direction == EG_COPY_TO_DEVICE ? memcpy(own, host, bytes) : memcpy(host, own, bytes);
  return EG_OK;
}

static eg_status describe(void* data, int32_t index, eg_properties* properties) {
  (void)data;
  memcpy(properties->name, "first", sizeof("first"));
  properties->total_memory = 1000 + (uint64_t)index;
  properties->compute_units = waits;
  return EG_OK;
}

static eg_status synchronize(void* data, int32_t index) { return (void)data, (void)index, ++waits, EG_OK; }

static float* element(const eg_tensor* tensor, int64_t position) {
  int64_t place = tensor->offset;
  for (int32_t dim = tensor->rank - 1; dim >= 0; position /= tensor->sizes[dim--]) {
    place += position % tensor->sizes[dim] * tensor->strides[dim];
  }
  return (float*)tensor->memory + place;
}

static float number(const eg_value* value, int64_t position) {
  if (value->tag == EG_VALUE_TENSOR) return *element(value->as.tensor, position);
  return value->tag == EG_VALUE_FLOAT ? (float)value->as.real : (float)value->as.integer;
}

static eg_status add(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  for (const eg_value* call = values; call < values + count; call += 4) {
    for (int64_t i = 0; i < call[3].as.tensor->numel; ++i) {
      *element(call[3].as.tensor, i) = number(&call[0], i) + number(&call[2], i) * number(&call[1], i);
    }
  }
  return EG_OK;
}

static eg_status mul(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor* result = values[count - 1].as.tensor;
  float* products = context->host->scratch(context, (size_t)result->numel * sizeof(float));
  if (products == NULL) return EG_OUT_OF_MEMORY;
  for (int64_t i = 0; i < result->numel; ++i) products[i] = number(&values[0], i) * number(&values[1], i);
  for (int64_t i = 0; i < result->numel; ++i) *element(result, i) = products[i];
  return EG_OK;
}

static eg_status sum(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  const eg_tensor* input = values[0].as.tensor;
  if (values[1].as.integer != (1LL << input->rank) - 1) return EG_DECLINED;
  float* total = element(values[count - 1].as.tensor, 0);
  *total = 0;
  for (int64_t i = 0; i < input->numel; ++i) *total += *element(input, i);
  return EG_OK;
}

static eg_status overheat(eg_context* context, const eg_value* values, int32_t count) {
  (void)values, (void)count;
  return context->host->fail(context, EG_ERROR, context->kernel_data);
}

static eg_status init(const eg_host* host) {
  const eg_device device = {sizeof(eg_device), EG_ABI_VERSION, 0,    2,        "frozen",    NULL,
                            allocate,          release,        copy, describe, synchronize, NULL};
  const uint32_t size = sizeof(eg_kernel), floats = 1U << EG_FLOAT32, numbers = EG_KERNEL_TAKES_NUMBERS;
  const eg_kernel kernels[] = {
      {size, floats, numbers, "add", "(Operand, Operand, Scalar) -> Tensor", add, NULL},
      {size, floats, numbers, "_foreach_add", "(Operand, Operand, Scalar) -> Tensor", add, NULL},
      {size, floats, numbers, "mul", "(Operand, Operand) -> Tensor", mul, NULL},
      {size, floats, 0, "sum", "(Tensor, Dims, bool, DType?) -> Tensor", sum, NULL},
      {size, floats, 0, "lgamma", "(Tensor) -> Tensor", overheat, "it overheated"},
      {size, floats, EG_KERNEL_OPTIONAL, "only_in_a_pack", "(Tensor) -> Tensor", overheat, "the pack's op arrived"},
  };
  int32_t id = 0;
  eg_status status = host->find_device("cpu") == 0 ? host->register_device(&device, &id) : EG_ERROR;
  for (size_t i = 0; i < sizeof(kernels) / sizeof(kernels[0]) && status == EG_OK; ++i) {
    status = host->register_kernel(id, &kernels[i]);
  }
  return status;
}

EG_PLUGIN(init);
