// One step of an LSTM for one member of the batch. Its gates are four runs of `size` elements, one after another.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

template <class T>
struct LstmStep {
  const T* from_input;  // these two add up to the gates
  const T* from_hidden;
  const T* cell_before;
  T* cell;
  T* hidden;
};

template <class T>
struct LstmBackwardStep {
  const T* gates;
  const T* cell_before;
  const T* cell;
  const T* of_hidden;  // the gradients of this step's results
  const T* of_cell;
  const T* carried_hidden;  // those that the later steps add to them
  T* carried_cell;          // becomes that for the step before
  T* of_gates;
};

template <class T>
struct LstmLoopsOf {
  void (*forward)(LstmStep<T> step, int64_t size);
  void (*backward)(LstmBackwardStep<T> step, int64_t size);
};

struct LstmLoops {
  LstmLoopsOf<float> floats;
  LstmLoopsOf<double> doubles;
};

const LstmLoops& lstm_loops_for(Target target);

}  // namespace eagerly::cpu
