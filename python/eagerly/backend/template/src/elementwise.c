/* The elementwise primitives. Every tensor has the result's shape, but any strides. */
#include "elements.h"

/* The address of a tensor's floats if they are adjacent, or of a number's one. Each has its step in `step`. */
static inline const float* plain_floats(const eg_value* value, float* number, int64_t* step) {
  const eg_tensor* tensor = value->as.tensor;
  *step = value->tag == EG_VALUE_TENSOR;
  if (*step == 0) return *number = (float)real_at(value, 0), number;
  return tensor->dtype == EG_FLOAT32 && tensor->flags & EG_TENSOR_CONTIGUOUS ? &AT(float, tensor, tensor->offset)
                                                                             : NULL;
}

/* All but float64 is computed in float, so a number is rounded to that first. */
static inline double operand(const eg_context* context, const eg_value* value, int64_t position) {
  return context->dtype == EG_FLOAT64 ? real_at(value, position) : (float)real_at(value, position);
}

/* Defines a kernel from an expression for floats and one for integers, over its `arity` arguments a, b and c. The first
 * loop is a short cut for the commonest call. */
#define ELEMENTWISE(name, arity, real, integer)                                                                       \
  static eg_status name(eg_context* context, const eg_value* values, int32_t count) {                                 \
    const eg_tensor* result = values[count - 1].as.tensor;                                                            \
    const eg_value *first = values, *second = values + ((arity) > 1), *third = values + ((arity)-1);                  \
    float numbers[3];                                                                                                 \
    int64_t steps[3];                                                                                                 \
    const float* x = plain_floats(first, numbers, steps);                                                             \
    const float* y = plain_floats(second, numbers + 1, steps + 1);                                                    \
    const float* z = plain_floats(third, numbers + 2, steps + 2);                                                     \
    if (x && y && z && result->dtype == EG_FLOAT32 && result->flags & EG_TENSOR_CONTIGUOUS) {                         \
      float* out = &AT(float, result, result->offset);                                                                \
      for (int64_t i = 0; i < result->numel; ++i) {                                                                   \
        const double a = x[i * steps[0]], b = y[i * steps[1]], c = z[i * steps[2]];                                   \
        out[i] = (float)((void)b, (void)c, (real));                                                                   \
      }                                                                                                               \
      return EG_OK;                                                                                                   \
    }                                                                                                                 \
    for (int64_t i = 0; i < result->numel; ++i) {                                                                     \
      if (is_float(context->dtype)) {                                                                                 \
        const double a = operand(context, first, i), b = operand(context, second, i), c = operand(context, third, i); \
        write_real(result, place_of(result, i), ((void)b, (void)c, (real)));                                          \
      } else {                                                                                                        \
        const int64_t a = int_at(first, i), b = int_at(second, i), c = int_at(third, i);                              \
        write_int(result, place_of(result, i), ((void)a, (void)b, (void)c, (integer)));                               \
      }                                                                                                               \
    }                                                                                                                 \
    return EG_OK;                                                                                                     \
  }

/* As in Python, a quotient rounds down and a remainder has the sign of the divisor. */
static double real_remainder(double a, double b) {
  const double rest = fmod(a, b);
  return copysign(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
}

static double real_quotient(double a, double b) {
  const double rest = fmod(a, b);
  return b == 0 ? a / b : copysign(round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0)), a / b);
}

static int64_t int_quotient(int64_t a, int64_t b) {
  return b == -1 ? multiply_add(a, -1, 0) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t int_power(int64_t base, int64_t exponent) {
  if (exponent < 0) return base == -1 && exponent % 2 != 0 ? -1 : base == 1 || base == -1;
  int64_t power = 1;
  for (; exponent > 0; exponent /= 2, base = multiply_add(base, base, 0)) {
    if (exponent % 2 != 0) power = multiply_add(power, base, 0);
  }
  return power;
}

ELEMENTWISE(add, 3, a + c * b, multiply_add(c, b, a))
ELEMENTWISE(mul, 2, (a * b), multiply_add(a, b, 0))
ELEMENTWISE(quotient, 2, real_quotient(a, b), int_quotient(a, b))
ELEMENTWISE(rest, 2, real_remainder(a, b), multiply_add(multiply_add(int_quotient(a, b), -1, 0), b, a))
ELEMENTWISE(power, 2, pow(a, b), int_power(a, b))
ELEMENTWISE(round_down, 1, floor(a), a)
ELEMENTWISE(equal, 2, a == b, a == b)
ELEMENTWISE(less, 2, a < b, a < b)
ELEMENTWISE(where, 3, a != 0 ? b : c, a != 0 ? b : c)
/* The host gives these two no floats, and the others no integers. */
ELEMENTWISE(both_bits, 2, a, (a & b))
ELEMENTWISE(differing_bits, 2, a, a ^ b)
ELEMENTWISE(divide, 2, a / b, 0)
ELEMENTWISE(angle, 2, atan2(a, b), 0)
ELEMENTWISE(run_exp, 1, exp(a), 0)
ELEMENTWISE(run_expm1, 1, expm1(a), 0)
ELEMENTWISE(run_log, 1, log(a), 0)
ELEMENTWISE(run_log1p, 1, log1p(a), 0)
ELEMENTWISE(run_sqrt, 1, sqrt(a), 0)
ELEMENTWISE(run_sin, 1, sin(a), 0)
ELEMENTWISE(run_cos, 1, cos(a), 0)
ELEMENTWISE(run_tanh, 1, tanh(a), 0)
ELEMENTWISE(run_erf, 1, erf(a), 0)
ELEMENTWISE(run_lgamma, 1, lgamma(a), 0)

static eg_status check_divisors(eg_context* context, const eg_value* values) {
  for (int64_t i = 0; !is_float(context->dtype) && i < values[2].as.tensor->numel; ++i) {
    if (int_at(&values[1], i) == 0)
      return context->host->fail(context, EG_ERROR, "ZeroDivisionError: integer division by zero");
  }
  return EG_OK;
}

static eg_status floor_divide(eg_context* context, const eg_value* values, int32_t count) {
  return check_divisors(context, values) == EG_OK ? quotient(context, values, count) : EG_ERROR;
}

static eg_status floor_remainder(eg_context* context, const eg_value* values, int32_t count) {
  return check_divisors(context, values) == EG_OK ? rest(context, values, count) : EG_ERROR;
}

/* Both copy_ and fill_, which write to their first argument. */
static eg_status overwrite(eg_context* context, const eg_value* values, int32_t count) {
  (void)context, (void)count;
  const eg_tensor* target = values[0].as.tensor;
  const eg_value* source = &values[1];
  for (int64_t i = 0; i < target->numel; ++i) {
    if (source->tag == EG_VALUE_TENSOR) {
      move_element(target, place_of(target, i), source->as.tensor, place_of(source->as.tensor, i));
    } else if (source->tag == EG_VALUE_FLOAT) {
      write_real(target, place_of(target, i), source->as.real);
    } else {
      write_int(target, place_of(target, i), source->as.integer);
    }
  }
  return EG_OK;
}

const eg_kernel elementwise_kernels[] = {
    KERNEL("copy_", "(Tensor, Tensor) -> Tensor", overwrite),
    KERNEL("fill_", "(Tensor, Scalar) -> Tensor", overwrite),
    KERNEL("add", "(Operand, Operand, Scalar) -> Tensor", add),
    KERNEL("mul", "(Operand, Operand) -> Tensor", mul),
    KERNEL("div", "(Operand, Operand) -> Tensor", divide),
    KERNEL("floor_divide", "(Operand, Operand) -> Tensor", floor_divide),
    KERNEL("remainder", "(Operand, Operand) -> Tensor", floor_remainder),
    KERNEL("pow", "(Operand, Operand) -> Tensor", power),
    KERNEL("floor", "(Tensor) -> Tensor", round_down),
    KERNEL("eq", "(Tensor, Operand) -> Tensor", equal),
    KERNEL("lt", "(Tensor, Operand) -> Tensor", less),
    KERNEL("where", "(Mask, Operand, Operand) -> Tensor", where),
    KERNEL("bitwise_and", "(Operand, Operand) -> Tensor", both_bits),
    KERNEL("bitwise_xor", "(Operand, Operand) -> Tensor", differing_bits),
    KERNEL("atan2", "(Tensor, Tensor) -> Tensor", angle),
    KERNEL("exp", "(Tensor) -> Tensor", run_exp),
    KERNEL("expm1", "(Tensor) -> Tensor", run_expm1),
    KERNEL("log", "(Tensor) -> Tensor", run_log),
    KERNEL("log1p", "(Tensor) -> Tensor", run_log1p),
    KERNEL("sqrt", "(Tensor) -> Tensor", run_sqrt),
    KERNEL("sin", "(Tensor) -> Tensor", run_sin),
    KERNEL("cos", "(Tensor) -> Tensor", run_cos),
    KERNEL("tanh", "(Tensor) -> Tensor", run_tanh),
    KERNEL("erf", "(Tensor) -> Tensor", run_erf),
    KERNEL("lgamma", "(Tensor) -> Tensor", run_lgamma),
    {0},
};
