// The loop around a generated formula. A formula is a struct with
//   kArity, kMasks and kGrain, as in ElementwiseOp,
//   kDtypes, the categories that it needs loops for, and
//   apply<V>(state, inputs...), which maps vectors or masks to a vector or a mask.
#if defined(EAGERLY_CPU_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_LOOP_INL_H
#undef EAGERLY_CPU_LOOP_INL_H
#else
#define EAGERLY_CPU_LOOP_INL_H
#endif

#include <utility>

#include "backends/cpu/elementwise.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/simd/division-inl.h"
#include "backends/cpu/simd/leaves-inl.h"
#include "backends/cpu/simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {

// How a loop that computes in `T` reads and writes an operand of values.
template <class T>
struct ValueAccess {
  using Stored = T;

  static HWY_INLINE void repeat(const T* value, T* to) { store(splat(*value), to); }
  static HWY_INLINE Vector<T> read(const T* from) { return load(from); }
  static HWY_INLINE Vector<T> read(const T* from, int64_t count) { return load_padded(from, count); }
  static HWY_INLINE void write(Vector<T> values, T* to) { store(values, to); }
  static HWY_INLINE void write(Vector<T> values, T* to, int64_t count) { store_first(values, to, count); }
};

// The same for a mask, which has one byte for each lane.
template <class T>
struct MaskAccess {
  using Stored = uint8_t;
  using Bytes = hn::Rebind<uint8_t, Tag<T>>;
  using Words = hn::RebindToUnsigned<Tag<T>>;

  static HWY_INLINE void repeat(const uint8_t* value, uint8_t* to) {
    hn::StoreU(hn::Set(Bytes(), *value), Bytes(), to);
  }
  static HWY_INLINE Mask<T> read(const uint8_t* from) { return widen(hn::LoadU(Bytes(), from)); }
  static HWY_INLINE void write(Mask<T> mask, uint8_t* to) { hn::StoreU(narrow(mask), Bytes(), to); }

  static HWY_INLINE Mask<T> read(const uint8_t* from, int64_t count) {
    if constexpr (kHasPartialAccess<uint8_t>) {
      const auto present = hn::FirstN(Bytes(), count);
      return widen(hn::IfThenElse(present, hn::MaskedLoad(present, Bytes(), from), hn::Set(Bytes(), *from)));
    } else {
      std::array<uint8_t, kLanes<T>> bytes;
      bytes.fill(*from);
      copy_few(bytes.data(), from, count);
      return read(bytes.data());
    }
  }

  static HWY_INLINE void write(Mask<T> mask, uint8_t* to, int64_t count) {
    if constexpr (kHasPartialAccess<uint8_t>) {
      hn::BlendedStore(narrow(mask), hn::FirstN(Bytes(), count), Bytes(), to);
    } else {
      std::array<uint8_t, kLanes<T>> bytes;
      write(mask, bytes.data());
      copy_few(to, bytes.data(), count);
    }
  }

 private:
  static HWY_INLINE Mask<T> widen(hn::Vec<Bytes> bytes) {
    if constexpr (sizeof(T) == 1) {
      return leaf::to_mask(bytes);
    } else if constexpr (sizeof(T) == 4) {
      return hn::RebindMask(Tag<T>(), leaf::to_mask(hn::PromoteTo(Words(), bytes)));
    } else {
      const auto halves = hn::PromoteTo(hn::Rebind<uint32_t, Words>(), bytes);
      return hn::RebindMask(Tag<T>(), leaf::to_mask(hn::PromoteTo(Words(), halves)));
    }
  }

  static HWY_INLINE hn::Vec<Bytes> narrow(Mask<T> mask) {
#if HWY_TARGET == HWY_AVX3
    return hn::IfThenElseZero(hn::Mask<Bytes>{mask.raw}, hn::Set(Bytes(), 1));
#else
    const auto words = hn::IfThenElseZero(hn::RebindMask(Words(), mask), hn::Set(Words(), 1));
    if constexpr (sizeof(T) == 1) {
      return words;
    } else {
      return hn::TruncateTo(Bytes(), words);
    }
#endif
  }
};

template <class Formula, class T, size_t kOperand>
using Access = std::conditional_t<(Formula::kMasks >> kOperand & 1) != 0, MaskAccess<T>, ValueAccess<T>>;

// A place in one input's row. A repeated input is read from a vector of copies that the cursor does not advance over,
// so that one loop serves every mix of tensors and numbers.
struct Cursor {
  const char* at;
  int64_t step;
};

template <class T, class Input>
HWY_INLINE Cursor start_row(const char* row, bool is_repeated, T* copies) {
  using Stored = typename Input::Stored;
  if (!is_repeated) return {row, kLanes<T> * int64_t{sizeof(Stored)}};
  Input::repeat(reinterpret_cast<const Stored*>(row), reinterpret_cast<Stored*>(copies));
  return {reinterpret_cast<const char*>(copies), 0};
}

template <class Input, class... Count>
HWY_INLINE auto read_at(const Cursor& cursor, Count... count) {
  return Input::read(reinterpret_cast<const typename Input::Stored*>(cursor.at), count...);
}

// The arrays are C's because std::array's accessors, times some two thousand loops, slow the build noticeably.
// NOLINTBEGIN(*-avoid-c-arrays)
template <class Formula, class T, size_t... k>
bool run_rows(const Block& block) {
  using V = Vector<T>;
  using Result = Access<Formula, T, Formula::kArity>;
  alignas(HWY_MAX_BYTES) T copies[Formula::kArity][kLanes<T>];
  const char* rows[] = {block.data[k]...};
  char* result_row = block.data[Formula::kArity];
  LoopState state{block.dtype, false};
  for (int64_t rows_left = block.outer;;) {
    Cursor inputs[] = {start_row<T, Access<Formula, T, k>>(rows[k], (block.repeated >> k & 1) != 0, copies[k])...};
    auto* result = reinterpret_cast<typename Result::Stored*>(result_row);
    int64_t left = block.inner;
    for (; left >= kLanes<T>; left -= kLanes<T>, result += kLanes<T>) {
      Result::write(Formula::template apply<V>(state, read_at<Access<Formula, T, k>>(inputs[k])...), result);
      ((inputs[k].at += inputs[k].step), ...);
    }
    if constexpr (kLanes<T> > 1) {
      if (left != 0) {
        Result::write(Formula::template apply<V>(state, read_at<Access<Formula, T, k>>(inputs[k], left)...), result,
                      left);
      }
    }
    if (--rows_left == 0) return state.divided_by_zero;
    ((rows[k] += block.row_strides[k]), ...);
    result_row += block.row_strides[Formula::kArity];
  }
}
// NOLINTEND(*-avoid-c-arrays)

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
          loop_if_needed<Formula, double, EG_DTYPES_FLOAT>(kInputs)};
}

}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
