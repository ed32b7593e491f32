- op: _sgd_step_
  args: >-
    (Tensor[] params, Tensor[] grads, Tensor[] momentum_buffers, bool is_first, float lr, float momentum,
    float dampening, float weight_decay, bool nesterov, bool maximize)
  doc: One step of SGD. Without `momentum_buffers` there is no momentum, and if `is_first` they are only written.
  returns: Tensor[]
  dtypes: [float]
  differentiable: false
  effects: {updates: [params, momentum_buffers]}
  shape: sgd_step_shape
  composite: sgd_step_composite
  device_samples:
    - "[T(3, 4), T(), T(33)], [T(3, 4), T(), T(33)], [], False, 0.125, 0.0, 0.0, 0.25, False, True"
    - "[T(3, 4), T(0)], [T(3, 4), T(0)], [T(3, 4), T(0)], True, 0.125, 0.75, 0.5, 0.0, False, False"
    - "[T(3, 4), T(70)], [T(3, 4), T(70)], [T(3, 4), T(70)], False, 0.125, 0.75, 0.5, 0.0, False, False"
    - "[T(19)], [T(19)], [T(19)], False, 0.125, 0.75, 0.0, 0.25, True, False"

- op: _adam_step_
  args: >-
    (Tensor[] params, Tensor[] grads, Tensor[] exp_avgs, Tensor[] exp_avg_sqs, Tensor[] max_exp_avg_sqs, float step,
    float lr, float beta1, float beta2, float eps, float weight_decay, bool decoupled, bool maximize)
  doc: Step number `step` of Adam, counted from 1. With `max_exp_avg_sqs` it is AMSGrad, and if `decoupled` AdamW.
  returns: Tensor[]
  dtypes: [float]
  differentiable: false
  effects: {updates: [params, exp_avgs, exp_avg_sqs, max_exp_avg_sqs]}
  shape: adam_step_shape
  composite: adam_step_composite
  device_samples:
    - >-
      [T(3, 4), T(33)], [T(3, 4), T(33)], [T(3, 4), T(33)], [positive(3, 4), positive(33)], [],
      3, 0.125, 0.9, 0.99, 1e-3, 0.25, False, True
    - "[T(70)], [T(70)], [T(70)], [positive(70)], [positive(70)], 1, 0.125, 0.25, 0.75, 1e-8, 0.25, True, False"

- op: _rmsprop_step_
  args: >-
    (Tensor[] params, Tensor[] grads, Tensor[] square_avgs, Tensor[] grad_avgs, Tensor[] momentum_buffers, float lr,
    float alpha, float eps, float weight_decay, float momentum, bool maximize)
  doc: One step of RMSprop. With `grad_avgs` it is centred, and without `momentum_buffers` there is no momentum.
  returns: Tensor[]
  dtypes: [float]
  differentiable: false
  effects: {updates: [params, square_avgs, grad_avgs, momentum_buffers]}
  shape: rmsprop_step_shape
  composite: rmsprop_step_composite
  device_samples:
    - "[T(3, 4), T(33)], [T(3, 4), T(33)], [positive(3, 4), positive(33)], [], [], 0.125, 0.9, 1e-3, 0.25, 0.0, True"
    - "[T(70)], [T(70)], [positive(70)], [made(lambda x: x / 8, 70)], [T(70)], 0.125, 0.75, 1e-8, 0.0, 0.5, False"
