// The loop around a generated formula. A formula is a struct with
//   kArity, kMasks and kGrain, as in ElementwiseOp,
//   kNumbers, which has a bit for each input that is always a number,
//   kDtypes, the categories that it needs loops for, and
//   apply<V>(state, inputs...), which maps vectors or masks to a vector or a mask.
#if defined(EAGERLY_CPU_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_LOOP_INL_H
#undef EAGERLY_CPU_LOOP_INL_H
#else
#define EAGERLY_CPU_LOOP_INL_H
#endif

#include <utility>

#include "arguments.h"
#include "elementwise.h"
#include "parallel.h"
#include "simd/access-inl.h"
#include "simd/division-inl.h"
#include "simd/leaves-inl.h"
#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {

template <class Formula, class T, size_t kOperand>
using Access = std::conditional_t<(Formula::kMasks >> kOperand & 1) != 0, MaskAccess<T>, ValueAccess<T>>;

// One row of input `k`. Whether it is repeated is a branch that always goes the same way, so one loop serves every mix
// of tensors and numbers at little cost.
template <class Formula, class T, size_t k>
struct InputRow {
  using Input = Access<Formula, T, k>;
  using Stored = typename Input::Stored;

  const Stored* row;
  decltype(Input::repeat(nullptr)) first;

  explicit HWY_INLINE InputRow(const char* data)
      : row(reinterpret_cast<const Stored*>(data)), first(Input::repeat(row)) {}

  static HWY_INLINE bool is_repeated(uint32_t repeated) { return ((repeated | Formula::kNumbers) >> k & 1) != 0; }

  [[nodiscard]] HWY_INLINE auto read(uint32_t repeated, int64_t at) const {
    return is_repeated(repeated) ? first : Input::read(row + at);
  }

  [[nodiscard]] HWY_INLINE auto read(uint32_t repeated, int64_t at, int64_t count) const {
    if constexpr ((Formula::kNumbers >> k & 1) != 0 || !kHasPartialAccess<Stored>) {
      return is_repeated(repeated) ? first : Input::read(row + at, count, first);
    } else {
      // Without a branch, the compiler prepares all of this once for all rows.
      const int64_t varies = is_repeated(repeated) ? 0 : -1;
      return Input::read(row + (at & varies), count & varies, first);
    }
  }
};

// Where a partial vector costs no more than a whole one, every row has a tail, and a short row is spared the loop.
template <class T>
HWY_INLINE int64_t body_of(int64_t length) {
  return (length - (kHasPartialAccess<T> ? 1 : 0)) & -kLanes<T>;
}

// Runs `body` elements as whole vectors, and then a `tail` of up to one vector.
template <class Formula, class T, class... Inputs>
HWY_INLINE void run_row(LoopState& state, uint32_t repeated, int64_t body, int64_t tail, char* result_row,
                        Inputs... inputs) {
  using Result = Access<Formula, T, Formula::kArity>;
  auto* result = reinterpret_cast<typename Result::Stored*>(result_row);
  for (int64_t at = 0; at < body; at += kLanes<T>) {
    Result::write(Formula::template apply<Vector<T>>(state, inputs.read(repeated, at)...), result + at);
  }
  if (kHasPartialAccess<T> || tail != 0) {
    Result::write(Formula::template apply<Vector<T>>(state, inputs.read(repeated, body, tail)...), result + body, tail);
  }
}

template <class Formula, class T, size_t... k>
bool run_rows(const Block& block) {
  LoopState state{block.dtype, false};
  const uint32_t repeated = block.repeated;
  const int64_t body = body_of<T>(block.inner);
  const int64_t tail = block.inner - body;
  char* rows[] = {block.data[k]..., block.data[Formula::kArity]};
  for (int64_t rows_left = block.outer;;) {
    run_row<Formula, T>(state, repeated, body, tail, rows[Formula::kArity], InputRow<Formula, T, k>(rows[k])...);
    if (--rows_left == 0) return state.divided_by_zero;
    ((rows[k] += (Formula::kNumbers >> k & 1) != 0 ? 0 : block.row_strides[k]), ...);
    rows[Formula::kArity] += block.row_strides[Formula::kArity];
  }
}

// An argument of the kernel below: a contiguous float32 tensor, or a number, which stays in its register.
template <bool kIsAlwaysNumber>
struct FloatArgument {
  const float* elements;  // null for a number
  Vector<float> number;

  [[nodiscard]] HWY_INLINE Vector<float> read(uint32_t /*repeated*/, int64_t at) const {
    return kIsAlwaysNumber || elements == nullptr ? number : load(elements + at);
  }

  [[nodiscard]] HWY_INLINE Vector<float> read(uint32_t /*repeated*/, int64_t at, int64_t count) const {
    return kIsAlwaysNumber || elements == nullptr ? number : load_first(elements + at, count);
  }

  static HWY_INLINE bool accepts(const eg_value& value) {
    return kIsAlwaysNumber || value.tag != EG_VALUE_TENSOR ||
           HWY_LIKELY(value.as.tensor->dtype == EG_FLOAT32 && is_contiguous(*value.as.tensor));
  }

  static HWY_INLINE FloatArgument of(const eg_value& value) {
    if (!kIsAlwaysNumber && HWY_LIKELY(value.tag == EG_VALUE_TENSOR)) {
      const float* elements = elements_of<float>(*value.as.tensor);
      if (elements == nullptr) __builtin_unreachable();
      return {elements, zeros<float>()};
    }
    return {nullptr, splat(number_as<float>(value))};
  }
};

// For cheap formulas on small float32 tensors, filling in a Block and calling its loop would be half of the time.
template <class Formula, size_t... k>
eg_status run_small_floats(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& result = *values[Formula::kArity].as.tensor;
  const int64_t length = result.numel;
  if (HWY_UNLIKELY(length >= 2 * Formula::kGrain || !FloatArgument<false>::accepts(values[Formula::kArity]) ||
                   !(FloatArgument<(Formula::kNumbers >> k & 1) != 0>::accepts(values[k]) && ...))) {
    return run_floats(context, values, count);
  }
  LoopState state{EG_FLOAT32, false};
  const int64_t body = body_of<float>(length);
  run_row<Formula, float>(state, 0, body, length - body, reinterpret_cast<char*>(elements_of<float>(result)),
                          FloatArgument<(Formula::kNumbers >> k & 1) != 0>::of(values[k])...);
  return EG_OK;
}

template <class Formula, size_t... k>
constexpr eg_kernel_fn small_floats_if_useful(std::index_sequence<k...> /*inputs*/) {
  if constexpr ((Formula::kDtypes & EG_DTYPES_FLOAT) != 0 && Formula::kMasks == 0 && Formula::kGrain == kLightGrain &&
                kLanes<float> > 1) {
    return run_small_floats<Formula, k...>;
  } else {
    return nullptr;
  }
}

template <class Formula, class T, uint32_t kCategory, size_t... k>
constexpr Loop loop_if_needed(std::index_sequence<k...> /*inputs*/) {
  if constexpr ((Formula::kDtypes & kCategory) != 0) {
    return run_rows<Formula, T, k...>;
  } else {
    return nullptr;
  }
}

template <class Formula>
constexpr ElementwiseOp describe(const char* name, const char* signature) {
  constexpr std::make_index_sequence<Formula::kArity> kInputs;
  return {name,
          signature,
          Formula::kArity,
          Formula::kMasks,
          Formula::kGrain,
          loop_if_needed<Formula, uint8_t, EG_DTYPES_BOOL>(kInputs),
          loop_if_needed<Formula, int32_t, EG_DTYPES_INT>(kInputs),
          loop_if_needed<Formula, int64_t, EG_DTYPES_INT>(kInputs),
          loop_if_needed<Formula, float, EG_DTYPES_FLOAT>(kInputs),
          loop_if_needed<Formula, double, EG_DTYPES_FLOAT>(kInputs),
          small_floats_if_useful<Formula>(kInputs)};
}

}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
