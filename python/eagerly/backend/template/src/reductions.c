/* The primitives that combine or compare many elements. Their results are contiguous. */
#include "elements.h"

/* An input seen as two tensors over its memory: the dimensions that stay, and those that are named. */
typedef struct {
  eg_tensor kept, named;
  int64_t sizes[2][EG_MAX_RANK];
} Split;

static void split(const eg_tensor* input, uint64_t dims, Split* parts) {
  eg_tensor* const views[] = {&parts->kept, &parts->named};
  for (uint64_t is_named = 0; is_named < 2; ++is_named) {
    eg_tensor* view = views[is_named];
    *view = *input;
    view->flags = 0;
    view->numel = 1;
    view->sizes = parts->sizes[is_named];
    for (int32_t dim = 0; dim < input->rank; ++dim) {
      parts->sizes[is_named][dim] = (dims >> dim & 1) == is_named ? input->sizes[dim] : 1;
      view->numel *= view->sizes[dim];
    }
  }
}

/* The named elements that belong to one position among the kept. */
static const eg_tensor* line_at(Split* parts, int64_t position) {
  parts->named.offset = place_of(&parts->kept, position);
  return &parts->named;
}

/* NaN is larger than every number. */
static bool is_less(const eg_tensor* line, int64_t first, int64_t second) {
  if (!is_float(line->dtype)) return read_int(line, place_of(line, first)) < read_int(line, place_of(line, second));
  const double a = read_real(line, place_of(line, first)), b = read_real(line, place_of(line, second));
  return a < b || (isnan(b) && !isnan(a));
}

static int64_t first_largest(const eg_tensor* line) {
  int64_t best = 0;
  for (int64_t i = 1; i < line->numel; ++i) best = is_less(line, best, i) ? i : best;
  return best;
}

static eg_status sum(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor* result = values[count - 1].as.tensor;
  Split parts;
  split(values[0].as.tensor, (uint64_t)values[1].as.integer, &parts);
  for (int64_t i = 0; i < result->numel; ++i) {
    const eg_tensor* line = line_at(&parts, i);
    double real = 0;
    int64_t integer = 0;
    for (int64_t k = 0; k < line->numel; ++k) {
      if (is_float(context->dtype)) real += read_real(line, place_of(line, k));
      if (!is_float(context->dtype)) integer = multiply_add(read_int(line, place_of(line, k)), 1, integer);
    }
    is_float(context->dtype) ? write_real(result, place_of(result, i), real)
                             : write_int(result, place_of(result, i), integer);
  }
  return EG_OK;
}

static eg_status amax(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  const eg_tensor* result = values[count - 1].as.tensor;
  Split parts;
  split(values[0].as.tensor, (uint64_t)values[1].as.integer, &parts);
  for (int64_t i = 0; i < result->numel; ++i) {
    const eg_tensor* line = line_at(&parts, i);
    move_element(result, place_of(result, i), line, place_of(line, first_largest(line)));
  }
  return EG_OK;
}

static eg_status argmax(eg_context* context, const eg_value* values, int32_t count) {
  (void)context;
  const eg_tensor* result = values[count - 1].as.tensor;
  Split parts;
  split(values[0].as.tensor, values[1].tag == EG_VALUE_NONE ? UINT64_MAX : 1ULL << values[1].as.integer, &parts);
  for (int64_t i = 0; i < result->numel; ++i) write_int(result, place_of(result, i), first_largest(line_at(&parts, i)));
  return EG_OK;
}

/* A merge sort, since equal elements must keep their order. */
static void sort(const eg_tensor* line, bool descending, int64_t* order, int64_t* spare, int64_t length) {
  if (length < 2) return;
  const int64_t half = length / 2;
  sort(line, descending, order, spare, half);
  sort(line, descending, order + half, spare, length - half);
  memcpy(spare, order, (size_t)length * sizeof(int64_t));
  for (int64_t i = 0, left = 0, right = half; i < length; ++i) {
    const bool takes_right =
        left == half || (right < length && (descending ? is_less(line, spare[left], spare[right])
                                                       : is_less(line, spare[right], spare[left])));
    order[i] = takes_right ? spare[right++] : spare[left++];
  }
}

static eg_status argsort(eg_context* context, const eg_value* values, int32_t count) {
  Split input, result;
  split(values[0].as.tensor, 1ULL << values[1].as.integer, &input);
  split(values[count - 1].as.tensor, 1ULL << values[1].as.integer, &result);
  const int64_t length = input.named.numel;
  const Buffer* scratch = context->host->scratch(context, 2 * (size_t)length * sizeof(int64_t));
  if (scratch == NULL) return EG_OUT_OF_MEMORY;
  int64_t* order = (int64_t*)scratch->bytes;
  for (int64_t i = 0; i < input.kept.numel; ++i) {
    for (int64_t k = 0; k < length; ++k) order[k] = k;
    sort(line_at(&input, i), values[2].as.integer != 0, order, order + length, length);
    const eg_tensor* line = line_at(&result, i);
    for (int64_t k = 0; k < length; ++k) write_int(line, place_of(line, k), order[k]);
  }
  return EG_OK;
}

static eg_status bmm(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor *a = values[0].as.tensor, *b = values[1].as.tensor, *result = values[count - 1].as.tensor;
  const int64_t rows = result->sizes[1], columns = result->sizes[2];
  for (int64_t i = 0; i < result->numel; ++i) {
    int64_t in_a = a->offset + i / (rows * columns) * a->strides[0] + i / columns % rows * a->strides[1];
    int64_t in_b = b->offset + i / (rows * columns) * b->strides[0] + i % columns * b->strides[2];
    double real = 0;
    int64_t integer = 0;
    for (int64_t k = 0; k < a->sizes[2]; ++k, in_a += a->strides[2], in_b += b->strides[1]) {
      if (is_float(context->dtype)) real += read_real(a, in_a) * read_real(b, in_b);
      if (!is_float(context->dtype)) integer = multiply_add(read_int(a, in_a), read_int(b, in_b), integer);
    }
    is_float(context->dtype) ? write_real(result, place_of(result, i), real)
                             : write_int(result, place_of(result, i), integer);
  }
  return EG_OK;
}

const eg_kernel reduction_kernels[] = {
    KERNEL("sum", "(Tensor, Dims, bool, DType?) -> Tensor", sum),
    KERNEL("amax", "(Tensor, Dims, bool) -> Tensor", amax),
    KERNEL("argmax", "(Tensor, Dim?, bool) -> Tensor", argmax),
    KERNEL("_argsort", "(Tensor, Dim, bool) -> Tensor", argsort),
    KERNEL("bmm", "(Tensor, Tensor) -> Tensor", bmm),
    {0},
};
