#include "eagerly/autograd/saved_tensor.h"

#include "eagerly/autograd/history.h"

namespace eagerly::autograd {

Tensor SavedTensor::unpack(Node& owner) const {
  if (!tensor_.defined()) {
    fail(ErrorKind::kRuntime,
         "Trying to backward through the graph a second time, but the tensors that {} saved have already been freed; "
         "pass retain_graph=True the first time",
         owner.name());
  }
  if (tensor_.version().get() != version_) {
    fail(
        ErrorKind::kRuntime,
        "one of the variables needed for gradient computation has been modified by an inplace operation: the {} tensor "
        "of shape {} that {} saved is at version {}; expected version {} instead",
        tensor_.dtype(), tensor_.shape(), owner.name(), tensor_.version().get(), version_);
  }
  if (output_slot_ < 0 || !is_grad_enabled() || !is_floating(tensor_.dtype())) return tensor_;
  Tensor output = make_alias(tensor_);
  set_history(output, owner, output_slot_);
  return output;
}

}  // namespace eagerly::autograd
