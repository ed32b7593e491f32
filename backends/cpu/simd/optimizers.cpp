#include "simd/optimizers.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/optimizers.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/pieces-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE Vector<T> all(double number) {
  return splat(static_cast<T>(number));
}

template <class T>
HWY_INLINE Vector<T> slope_of(SlopeOptions options, Vector<T> param, Vector<T> grad) {
  const Vector<T> slope = options.maximize ? hn::Neg(grad) : grad;
  return options.weight_decay != 0 ? slope + all<T>(options.weight_decay) * param : slope;
}

// From whichever end is nearer, so that a weight of 0 or 1 is exact.
template <class T>
HWY_INLINE Vector<T> average(Vector<T> mean, Vector<T> sample, double kept) {
  const T weight = static_cast<T>(1 - kept);
  if (std::abs(weight) < T{0.5}) return mean + splat(weight) * (sample - mean);
  return sample - (sample - mean) * splat(1 - weight);
}

template <class T>
HWY_INLINE Vector<T> average_square(Vector<T> mean, Vector<T> sample, double kept) {
  return mean * all<T>(kept) + all<T>(1 - kept) * sample * sample;
}

// The options and the pointers are captured by value, so that stores cannot be taken to change them.
template <class T>
void step_sgd(const SgdOptions& given, const StepRuns<T>& runs, int64_t count) {
  each_piece<T>(
      count, [options = given, params = runs[0], grads = runs[1], buffers = runs[2]](auto piece) EAGERLY_INLINE_LAMBDA {
        const Vector<T> param = piece.read(params);
        Vector<T> slope = slope_of<T>(options.slope, param, piece.read(grads));
        if (buffers != nullptr) {
          const Vector<T> momentum = all<T>(options.momentum);
          const Vector<T> velocity =
              options.is_first ? slope : piece.read(buffers) * momentum + all<T>(1 - options.dampening) * slope;
          piece.write(velocity, buffers);
          slope = options.nesterov ? slope + momentum * velocity : velocity;
        }
        piece.write(param - all<T>(options.lr) * slope, params);
      });
}

template <class T>
void step_adam(const AdamOptions& given, const StepRuns<T>& runs, int64_t count) {
  each_piece<T>(count, [options = given, params = runs[0], grads = runs[1], means = runs[2], squares = runs[3],
                        peaks = runs[4]](auto piece) EAGERLY_INLINE_LAMBDA {
    const Vector<T> param = piece.read(params);
    const Vector<T> slope = slope_of<T>(options.slope, param, piece.read(grads));
    const Vector<T> mean = average<T>(piece.read(means), slope, options.beta1);
    Vector<T> square = average_square<T>(piece.read(squares), slope, options.beta2);
    piece.write(mean, means);
    piece.write(square, squares);
    if (peaks != nullptr) {
      const Vector<T> peak = piece.read(peaks);
      square = hn::IfThenElse(hn::Or(peak > square, hn::IsNaN(peak)), peak, square);
      piece.write(square, peaks);
    }
    const Vector<T> scale = hn::Sqrt(square) * all<T>(options.correction) + all<T>(options.eps);
    piece.write(param * all<T>(options.shrinkage) - all<T>(options.rate) * mean / scale, params);
  });
}

template <class T>
void step_rmsprop(const RmspropOptions& given, const StepRuns<T>& runs, int64_t count) {
  each_piece<T>(count, [options = given, params = runs[0], grads = runs[1], squares = runs[2], means = runs[3],
                        buffers = runs[4]](auto piece) EAGERLY_INLINE_LAMBDA {
    const Vector<T> param = piece.read(params);
    const Vector<T> slope = slope_of<T>(options.slope, param, piece.read(grads));
    Vector<T> square = average_square<T>(piece.read(squares), slope, options.alpha);
    piece.write(square, squares);
    if (means != nullptr) {
      const Vector<T> mean = average<T>(piece.read(means), slope, options.alpha);
      piece.write(mean, means);
      square = square - mean * mean;
    }
    const Vector<T> scale = hn::Sqrt(square) + all<T>(options.eps);
    if (buffers == nullptr) return piece.write(param - all<T>(options.lr) * slope / scale, params);
    const Vector<T> velocity = piece.read(buffers) * all<T>(options.momentum) + slope / scale;
    piece.write(velocity, buffers);
    piece.write(param - all<T>(options.lr) * velocity, params);
  });
}

template <class T>
constexpr StepLoopsOf<T> kLoopsOf{step_sgd<T>, step_adam<T>, step_rmsprop<T>};
constexpr StepLoops kLoops{kLoopsOf<float>, kLoopsOf<double>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const StepLoops& step_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
