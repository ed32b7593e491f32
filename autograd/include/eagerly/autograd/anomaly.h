// Anomaly detection, which a thread turns on with kAnomaly: a failure in backward is traced to its place in forward.
#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

// Only the embedding knows what a line of the user's program is.
struct OriginTracer {
  // Returns the metadata of a node that is being made.
  Ref<Shared> (*capture)() = nullptr;
  // Tells the user where a node came from. It is called while that node's exception is being handled.
  void (*report)(Node& node) = nullptr;
};

extern OriginTracer origin_tracer;

// Whether this thread's anomaly detection also treats a NaN gradient as a failure.
bool checks_nan();
void set_checks_nan(bool on);

// Raises if the thread checks for NaN and one of the gradients that the node gave has any.
void check_gradients(const Node& node, TensorList grads);

}  // namespace eagerly::autograd
