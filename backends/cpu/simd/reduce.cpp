#include "simd/reduce.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reduce.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Sum {
  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) { return hn::Add(a, b); }
  static HWY_INLINE Vector<T> load_tail(const T* in, int64_t count) { return load_first(in, count); }
  static HWY_INLINE T finish(Vector<T> lanes) { return sum_of_lanes(lanes); }
};

template <class T, bool kIsMax>
struct Extremum {
  static HWY_INLINE Mask<T> is_number(Vector<T> a) { return hn::Eq(a, a); }
  static HWY_INLINE Mask<T> exceeds(Vector<T> a, Vector<T> b) { return kIsMax ? hn::Gt(a, b) : hn::Lt(a, b); }
  static HWY_INLINE Vector<T> load_tail(const T* in, int64_t count) { return load_padded(in, count); }

  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) {
    return hn::IfThenElse(is_number(b), hn::IfThenElse(exceeds(b, a), b, a), b);
  }

  static HWY_INLINE T finish(Vector<T> lanes) {
    if (!hn::AllTrue(Tag<T>(), is_number(lanes))) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(kIsMax ? hn::MaxOfLanes(Tag<T>(), lanes) : hn::MinOfLanes(Tag<T>(), lanes));
  }

  static bool beats(T candidate, T best) {
    // NOLINTNEXTLINE(misc-redundant-expression): false for NaN
    return (best == best) & !(kIsMax ? candidate <= best : candidate >= best);
  }
};

// Folds `count` vectors that are `stride` elements apart, in four independent chains.
template <class Op, class T, class Load>
HWY_INLINE Vector<T> fold_vectors(const T* in, int64_t stride, int64_t count, Load read) {
  Vector<T> a = read(in);
  int64_t i = 1;
  if (count >= 4) {
    Vector<T> b = read(in + stride);
    Vector<T> c = read(in + 2 * stride);
    Vector<T> d = read(in + 3 * stride);
    for (i = 4; i + 4 <= count; i += 4) {
      a = Op::combine(a, read(in + i * stride));
      b = Op::combine(b, read(in + (i + 1) * stride));
      c = Op::combine(c, read(in + (i + 2) * stride));
      d = Op::combine(d, read(in + (i + 3) * stride));
    }
    a = Op::combine(Op::combine(a, b), Op::combine(c, d));
  }
  for (; i < count; ++i) a = Op::combine(a, read(in + i * stride));
  return a;
}

template <class Op, class T>
HWY_NOINLINE void fold_rows(const T* in, int64_t stride, int64_t rows, int64_t length, T* out) {
  if (length <= kLanes<T>) {
    for (int64_t row = 0; row < rows; ++row) out[row] = Op::finish(Op::load_tail(in + row * stride, length));
    return;
  }
  const int64_t vectors = length / kLanes<T>;
  const int64_t tail = length % kLanes<T>;
  for (int64_t row = 0; row < rows; ++row, in += stride) {
    Vector<T> lanes =
        fold_vectors<Op>(in, kLanes<T>, vectors, [](const T* at) EAGERLY_INLINE_LAMBDA { return load(at); });
    if (tail != 0) lanes = Op::combine(lanes, Op::load_tail(in + length - tail, tail));
    out[row] = Op::finish(lanes);
  }
}

template <class Op, class T>
void fold_columns(const T* in, int64_t stride, int64_t columns, int64_t length, T* out) {
  int64_t column = 0;
  for (; column + kLanes<T> <= columns; column += kLanes<T>) {
    store(fold_vectors<Op>(in + column, stride, length, [](const T* at) EAGERLY_INLINE_LAMBDA { return load(at); }),
          out + column);
  }
  if (const int64_t tail = columns - column; kLanes<T> > 1 && tail > 0) {
    const auto read = [tail](const T* at) EAGERLY_INLINE_LAMBDA { return load_first(at, tail); };
    store_first(fold_vectors<Op>(in + column, stride, length, read), out + column, tail);
  }
}

template <class Op, class T>
int64_t search_row(const T* in, int64_t length) {
  T best;
  fold_rows<Op>(in, 0, 1, length, &best);
  for (int64_t i = 0;; i += kLanes<T>) {
    const Vector<T> lanes = i + kLanes<T> <= length ? load(in + i) : load_padded(in + i, length - i);
    const auto found = hn::Or(hn::Eq(lanes, splat(best)), hn::Not(Op::is_number(lanes)));
    if (!hn::AllFalse(Tag<T>(), found)) return i + hn::FindFirstTrue(Tag<T>(), found);
    // Reached only if another thread overwrites the input meanwhile.
    if (i + kLanes<T> >= length) return 0;
  }
}

template <class Op, class T>
int64_t search_strided_row(const T* in, int64_t stride, int64_t length) {
  int64_t position = 0;
  T best = *in;
  for (int64_t i = 1; i < length; ++i) {
    const bool wins = Op::beats(in[i * stride], best);
    best = wins ? in[i * stride] : best;
    position = wins ? i : position;
  }
  return position;
}

template <class Op, class T>
void search_columns(const T* HWY_RESTRICT row, int64_t columns, int64_t position, T* HWY_RESTRICT best,
                    int64_t* HWY_RESTRICT positions) {
  for (int64_t column = 0; column < columns; ++column) {
    const bool wins = Op::beats(row[column], best[column]);
    best[column] = wins ? row[column] : best[column];
    positions[column] = wins ? position : positions[column];
  }
}

template <class Op, class T>
constexpr Fold<T> kFold{fold_rows<Op, T>, fold_columns<Op, T>, 256 * kLanes<T>};

template <class Op, class T>
constexpr Search<T> kSearch{search_row<Op, T>, search_strided_row<Op, T>, search_columns<Op, T>, Op::beats};

template <class T>
constexpr ReduceLoops<T> kLoops{kFold<Sum<T>, T>, kFold<Extremum<T, true>, T>, kFold<Extremum<T, false>, T>,
                                kSearch<Extremum<T, true>, T>, kSearch<Extremum<T, false>, T>};

constexpr AllReduceLoops kAllLoops{kLoops<float>, kLoops<double>, kLoops<int64_t>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllReduceLoops& reduce_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kAllLoops); }

}  // namespace eagerly::cpu
#endif
