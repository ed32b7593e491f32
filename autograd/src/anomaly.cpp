#include "eagerly/autograd/anomaly.h"

#include "eagerly/autograd/hooks.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/op.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

constinit thread_local bool thread_checks_nan = true;

bool has_nan(const Tensor& tensor) {
  static const Op& differs = op_named("ne");
  if (!backend_of(tensor.device()).has_memory()) return false;
  const Tensor is_nan = differs({Value(tensor), Value(tensor)});
  return item(sum_to_size(is_nan, {})).real() != 0;
}

}  // namespace

constinit OriginTracer origin_tracer;

void Node::note_origin() {
  if (origin_tracer.capture != nullptr) attachments_of(*this).metadata = origin_tracer.capture();
}

bool checks_nan() { return thread_checks_nan; }
void set_checks_nan(bool on) { thread_checks_nan = on; }

void check_gradients(const Node& node, TensorList grads) {
  for (size_t i = 0; thread_checks_nan && i < grads.size(); ++i) {
    if (grads[i].defined() && has_nan(grads[i])) {
      fail(ErrorKind::kRuntime, "Function '{}' returned nan values in its {}th output.", node.name(), i);
    }
  }
}

}  // namespace eagerly::autograd
