// The optimizers' steps on a run of adjacent elements. Each rounds as its op's composite does.
#pragma once

#include <array>
#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// The parameters, the gradients, and then the state, in the order of the op's lists. Null for a list that is empty.
constexpr int32_t kMaxStepLists = 5;
template <class T>
using StepRuns = std::array<T*, kMaxStepLists>;

struct SlopeOptions {
  double weight_decay;
  bool maximize;
};

struct SgdOptions {
  SlopeOptions slope;
  double lr;
  double momentum;
  double dampening;
  bool nesterov;
  bool is_first;
};

struct AdamOptions {
  SlopeOptions slope;
  double shrinkage;  // the factor of decoupled weight decay
  double beta1;
  double beta2;
  double correction;  // of the root of the mean square
  double eps;
  double rate;  // with the mean's correction
};

struct RmspropOptions {
  SlopeOptions slope;
  double lr;
  double alpha;
  double eps;
  double momentum;
};

template <class T, class Options>
using StepLoop = void (*)(const Options& options, const StepRuns<T>& runs, int64_t count);

template <class T>
struct StepLoopsOf {
  StepLoop<T, SgdOptions> sgd;
  StepLoop<T, AdamOptions> adam;
  StepLoop<T, RmspropOptions> rmsprop;
};

struct StepLoops {
  StepLoopsOf<float> floats;
  StepLoopsOf<double> doubles;
};

const StepLoops& step_loops_for(Target target);

}  // namespace eagerly::cpu
