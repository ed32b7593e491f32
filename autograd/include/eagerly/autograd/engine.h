// Running backward. It runs on the calling thread, and several threads may run it at once; a part of a graph that they
// share must be retained.
#pragma once

#include <vector>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::autograd {

struct BackwardOptions {
  bool retain_graph = false;
  bool create_graph = false;
};

// `grads` has a tensor per root; an undefined one means 1, for a root with one element.

// Accumulates into the `.grad` of `inputs` or, if there are none, of every leaf.
void backward(TensorList roots, TensorList grads, BackwardOptions options = {}, TensorList inputs = {});
// The gradient for each input, undefined where the roots do not depend on it. No `.grad` of a leaf changes.
std::vector<Tensor> grad(TensorList roots, TensorList grads, TensorList inputs, BackwardOptions options = {});

}  // namespace eagerly::autograd
