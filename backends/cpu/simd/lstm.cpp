#include "simd/lstm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/lstm.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/pieces-inl.h"
#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V logistic(V x) {
  const V one = splat(Lane<V>{1});
  return one / (one + leaf::exp(hn::Neg(x)));
}

template <class T>
void step_forward(LstmStep<T> step, int64_t size) {
  each_piece<T>(size, [=](auto piece) EAGERLY_INLINE_LAMBDA {
    const auto gate = [=](int64_t index) EAGERLY_INLINE_LAMBDA {
      return piece.read(step.from_input + index * size) + piece.read(step.from_hidden + index * size);
    };
    const Vector<T> cell = logistic(gate(1)) * piece.read(step.cell_before) + logistic(gate(0)) * leaf::tanh(gate(2));
    piece.write(cell, step.cell);
    piece.write(logistic(gate(3)) * leaf::tanh(cell), step.hidden);
  });
}

template <class T>
void step_backward(LstmBackwardStep<T> step, int64_t size) {
  each_piece<T>(size, [=](auto piece) EAGERLY_INLINE_LAMBDA {
    const Vector<T> one = splat(T{1});
    const Vector<T> admit = logistic(piece.read(step.gates));
    const Vector<T> keep = logistic(piece.read(step.gates + size));
    const Vector<T> candidate = leaf::tanh(piece.read(step.gates + 2 * size));
    const Vector<T> emit = logistic(piece.read(step.gates + 3 * size));
    const Vector<T> squashed = leaf::tanh(piece.read(step.cell));
    const Vector<T> of_hidden = piece.read(step.carried_hidden) + piece.read(step.of_hidden);
    const Vector<T> of_cell =
        piece.read(step.carried_cell) + piece.read(step.of_cell) + of_hidden * emit * (one - squashed * squashed);
    piece.write(of_cell * candidate * admit * (one - admit), step.of_gates);
    piece.write(of_cell * piece.read(step.cell_before) * keep * (one - keep), step.of_gates + size);
    piece.write(of_cell * admit * (one - candidate * candidate), step.of_gates + 2 * size);
    piece.write(of_hidden * squashed * emit * (one - emit), step.of_gates + 3 * size);
    piece.write(of_cell * keep, step.carried_cell);
  });
}

constexpr LstmLoops kLoops{{step_forward<float>, step_backward<float>}, {step_forward<double>, step_backward<double>}};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const LstmLoops& lstm_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
