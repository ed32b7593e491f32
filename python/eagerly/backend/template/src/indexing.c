/* The primitives that work by position: gathering, scattering, sequences and random bits. */
#include <stdio.h>

#include "elements.h"

/* Finds the element of `tensor` that is at `position` of the index, but along `dim` where the index says. */
static eg_status locate(eg_context* context, const eg_tensor* tensor, int64_t dim, const eg_tensor* index,
                        int64_t position, int64_t* place) {
  const int64_t chosen = read_int(index, place_of(index, position));
  const int64_t length = tensor->rank > 0 ? tensor->sizes[dim] : 1;
  if (chosen < 0 || chosen >= length) {
    char message[128];
    snprintf(message, sizeof(message), "index %lld is out of bounds for dimension %lld with size %lld",
             (long long)chosen, (long long)dim, (long long)length);
    return context->host->fail(context, EG_INDEX_ERROR, message);
  }
  *place = tensor->offset;
  for (int32_t d = tensor->rank - 1; d >= 0; position /= index->sizes[d--]) {
    *place += (d == dim ? chosen : position % index->sizes[d]) * tensor->strides[d];
  }
  return EG_OK;
}

static eg_status gather(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor *input = values[0].as.tensor, *index = values[2].as.tensor, *result = values[count - 1].as.tensor;
  for (int64_t i = 0, place = 0; i < index->numel; ++i) {
    const eg_status status = locate(context, input, values[1].as.integer, index, i, &place);
    if (status != EG_OK) return status;
    move_element(result, place_of(result, i), input, place);
  }
  return EG_OK;
}

static eg_status scatter_add(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor *input = values[0].as.tensor, *index = values[2].as.tensor, *source = values[3].as.tensor;
  const eg_tensor* result = values[count - 1].as.tensor;
  for (int64_t i = 0; i < result->numel; ++i) move_element(result, place_of(result, i), input, place_of(input, i));
  for (int64_t i = 0, place = 0; i < index->numel; ++i) {
    const eg_status status = locate(context, result, values[1].as.integer, index, i, &place);
    if (status != EG_OK) return status;
    /* The source may be larger than the index. */
    const int64_t from = place_in(source, index->sizes, i);
    if (is_float(context->dtype)) {
      write_real(result, place, read_real(result, place) + read_real(source, from));
    } else {
      write_int(result, place, multiply_add(read_int(source, from), 1, read_int(result, place)));
    }
  }
  return EG_OK;
}

static eg_status sequence(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  const eg_value *start = &values[1], *step = &values[2];
  const eg_tensor* result = values[count - 1].as.tensor;
  for (int64_t i = 0; i < result->numel; ++i) {
    if (start->tag == EG_VALUE_FLOAT || step->tag == EG_VALUE_FLOAT) {
      write_real(result, place_of(result, i), real_at(start, 0) + (double)i * real_at(step, 0));
    } else {
      write_int(result, place_of(result, i), multiply_add(i, step->as.integer, start->as.integer));
    }
  }
  return EG_OK;
}

/* Philox4x32-10. Every device gives these very bits, so dropout drops the same elements everywhere. */
static eg_status philox(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  const uint64_t seed = (uint64_t)values[1].as.integer;
  const eg_tensor* result = values[count - 1].as.tensor;
  for (int64_t first = 0; first < result->numel; first += 4) {
    const uint64_t counter = (uint64_t)values[2].as.integer + (uint64_t)first / 4;
    uint32_t words[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t even = 0xD2511F53ULL * words[0], odd = 0xCD9E8D57ULL * words[2];
      words[0] = (uint32_t)(odd >> 32) ^ words[1] ^ ((uint32_t)seed + round * 0x9E3779B9U);
      words[1] = (uint32_t)odd;
      words[2] = (uint32_t)(even >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85U);
      words[3] = (uint32_t)even;
    }
    for (int64_t i = first; i < first + 4 && i < result->numel; ++i)
      write_int(result, place_of(result, i), words[i - first]);
  }
  return EG_OK;
}

const eg_kernel indexing_kernels[] = {
    KERNEL("_gather", "(Tensor, Dim, Tensor) -> Tensor", gather),
    KERNEL("_scatter_add", "(Tensor, Dim, Tensor, Tensor) -> Tensor", scatter_add),
    KERNEL("_sequence", "(int, Scalar, Scalar, DType, Device) -> Tensor", sequence),
    KERNEL("_philox", "(int[], int, int, Device) -> Tensor", philox),
    {0},
};
