/* Reading and writing one element, of any dtype and layout. Floats travel as double, and the rest as int64_t. */
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "device.h"

static inline bool is_float(eg_dtype dtype) { return dtype >= EG_FLOAT16; }

/* Where an element is, from its row-major position in the shape `sizes`. That is usually the tensor's own. */
static inline int64_t place_in(const eg_tensor* tensor, const int64_t* sizes, int64_t position) {
  int64_t place = tensor->offset;
  for (int32_t dim = tensor->rank - 1; dim >= 0; position /= sizes[dim--]) {
    place += position % sizes[dim] * tensor->strides[dim];
  }
  return place;
}

static inline int64_t place_of(const eg_tensor* tensor, int64_t position) {
  return tensor->flags & EG_TENSOR_CONTIGUOUS ? tensor->offset + position : place_in(tensor, tensor->sizes, position);
}

#define AT(type, tensor, place) (((type*)((const Buffer*)(tensor)->memory)->bytes)[place])

/* The two 16-bit floats differ only in how many of their bits are the fraction. */
static inline int fraction_bits(eg_dtype dtype) { return dtype == EG_FLOAT16 ? 10 : 7; }

static inline double from_half(uint16_t bits, int fraction) {
  const int top = 0x7FFF >> fraction;
  const int exponent = (bits & 0x7FFF) >> fraction;
  const int digits = bits & ((1 << fraction) - 1);
  const int scale = (exponent > 0 ? exponent : 1) - top / 2 - fraction;
  const double finite = ldexp(exponent > 0 ? digits + (1 << fraction) : digits, scale);
  return copysign(exponent < top ? finite : digits == 0 ? INFINITY : NAN, bits & 0x8000 ? -1 : 1);
}

static inline uint16_t to_half(double value, int fraction) {
  const int top = 0x7FFF >> fraction;
  const int sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return 0x7FFF;
  if (fabs(value) >= ldexp(2, top / 2)) return (uint16_t)(sign | top << fraction);
  const int exponent = fabs(value) < ldexp(2, -(top / 2)) ? 1 : ilogb(value) + top / 2;
  /* Digits that round up to the next power of two carry into the exponent. */
  const int digits = (int)nearbyint(ldexp(fabs(value), fraction + top / 2 - exponent));
  return (uint16_t)(sign | (((exponent - 1) << fraction) + digits));
}

static inline int64_t read_int(const eg_tensor* tensor, int64_t place) {
  switch (tensor->dtype) {
    case EG_BOOL: return AT(uint8_t, tensor, place) != 0;
    case EG_UINT8: return AT(uint8_t, tensor, place);
    case EG_INT8: return AT(int8_t, tensor, place);
    case EG_INT16: return AT(int16_t, tensor, place);
    case EG_INT32: return AT(int32_t, tensor, place);
    default: return AT(int64_t, tensor, place);
  }
}

static inline double read_real(const eg_tensor* tensor, int64_t place) {
  if (tensor->dtype == EG_FLOAT32) return AT(float, tensor, place);
  if (tensor->dtype == EG_FLOAT64) return AT(double, tensor, place);
  if (!is_float(tensor->dtype)) return (double)read_int(tensor, place);
  return from_half(AT(uint16_t, tensor, place), fraction_bits(tensor->dtype));
}

static inline void write_int(const eg_tensor* tensor, int64_t place, int64_t value);

static inline void write_real(const eg_tensor* tensor, int64_t place, double value) {
  if (tensor->dtype == EG_FLOAT32) {
    AT(float, tensor, place) = (float)value;
  } else if (tensor->dtype == EG_FLOAT64) {
    AT(double, tensor, place) = value;
  } else if (is_float(tensor->dtype)) {
    AT(uint16_t, tensor, place) = to_half(value, fraction_bits(tensor->dtype));
  } else {
    /* C leaves the conversion of NaN and of huge values undefined. */
    write_int(tensor, place, tensor->dtype == EG_BOOL ? value != 0 : fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN);
  }
}

static inline void write_int(const eg_tensor* tensor, int64_t place, int64_t value) {
  switch (tensor->dtype) {
    case EG_BOOL: AT(uint8_t, tensor, place) = value != 0; break;
    case EG_UINT8:
    case EG_INT8: AT(uint8_t, tensor, place) = (uint8_t)value; break;
    case EG_INT16: AT(uint16_t, tensor, place) = (uint16_t)value; break;
    case EG_INT32: AT(uint32_t, tensor, place) = (uint32_t)value; break;
    case EG_INT64: AT(int64_t, tensor, place) = value; break;
    case EG_FLOAT32: AT(float, tensor, place) = (float)value; break; /* by way of double, it would round twice */
    default: write_real(tensor, place, (double)value);
  }
}

/* Converts if the dtypes differ, and otherwise keeps every bit. */
static inline void move_element(const eg_tensor* target, int64_t to, const eg_tensor* source, int64_t from) {
  const int64_t size = eg_dtype_size(source->dtype);
  if (target->dtype == source->dtype) {
    memmove(&AT(char, target, to* size), &AT(char, source, from* size), (size_t)size);
  } else if (is_float(source->dtype)) {
    write_real(target, to, read_real(source, from));
  } else {
    write_int(target, to, read_int(source, from));
  }
}

/* These two take an argument that is a tensor or a number. */
static inline int64_t int_at(const eg_value* value, int64_t position) {
  if (value->tag == EG_VALUE_TENSOR) return read_int(value->as.tensor, place_of(value->as.tensor, position));
  return value->tag == EG_VALUE_FLOAT ? (int64_t)value->as.real : value->as.integer;
}

static inline double real_at(const eg_value* value, int64_t position) {
  if (value->tag == EG_VALUE_TENSOR) return read_real(value->as.tensor, place_of(value->as.tensor, position));
  return value->tag == EG_VALUE_FLOAT ? value->as.real : (double)value->as.integer;
}

/* Signed overflow is undefined in C, so integers that wrap go through uint64_t. */
static inline int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
  return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

#endif
