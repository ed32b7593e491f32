#pragma once

#include "eagerly/autograd/leaf_lock.h"
#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

// Adds gradients to a tensor's `.grad`. The tensor owns it, and disowns it on dying.
class Accumulator final : public Node {
 public:
  // Running as soon as it is ready frees each gradient early.
  explicit Accumulator(TensorImpl* owner) : Node(UINT64_MAX), owner_(owner) {}

  std::string name() const override { return "AccumulateGrad"; }
  void apply(std::span<Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) override;

  void accumulate(Tensor grad);
  // Undefined once the tensor has begun to die.
  Tensor owner() const;
  void disown() { owner_ = nullptr; }

 private:
  TensorImpl* owner_;
  LeafLock lock_;
};

// Whether nothing else can see this tensor's elements, so that they may be overwritten or given away.
bool is_disposable(const Tensor& tensor);

}  // namespace eagerly::autograd
