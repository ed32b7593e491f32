- op: geqrf
  args: (Tensor input)
  returns: (Tensor a, Tensor tau)
  doc: "LAPACK's compact QR factorisation: `R` with the Householder reflectors below it, and their scales. No gradient."
  shape: geqrf_shape
  needs_kernel: true
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  backward:
    input: _no_derivative(grad, "geqrf")
  device_samples: ["made(dominant, 2, 4, 3)"]

- op: householder_product
  args: (Tensor input, Tensor tau)
  doc: The first columns of the product of the Householder reflectors below the diagonal of `input`, scaled by `tau`.
  names: [orgqr, linalg.householder_product]
  shape: householder_product_shape
  composite: householder_product_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: reflections(input, tau)[..., :input.shape[-1]]
  domain: [-1, 1]
  samples: ["T(4, 3), T(3)", "T(2, 3, 3), T(2, 2)", "T(3, 2), T(0)", "T(3, 2), made(lambda x: x * [0, 1], 2)"]

- op: ormqr
  args: (Tensor input, Tensor input2, Tensor input3, bool left=True, bool transpose=False)
  doc: Multiplies `input3` by the whole orthogonal matrix of `geqrf`'s results `input` and `input2`.
  composite: ormqr_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: ormqr(input, input2, input3, left, transpose)
  domain: [-1, 1]
  samples:
    - T(4, 3), T(3), T(4, 2)
    - T(2, 3, 4), T(2, 3), T(2, 3, 1), True, True
    - T(4, 3), T(3), T(2, 4), False
    - T(4, 3), T(3), T(2, 4), False, True

- op: qr
  args: (Tensor A, str mode="reduced")
  returns: (Tensor Q, Tensor R)
  doc: >-
    A matrix with orthonormal columns and an upper triangular one whose product is `A`. The mode "complete" makes `Q`
    square, and "r" leaves it empty.
  names: [linalg.qr]
  composite: qr_composite
  dtypes: [float]
  halves: false
  variants: [out]
  autocast: float32
  backward:
    A: _qr_backward(grad, grad_R, Q, R, mode)
  numpy: np.linalg.qr(A, mode)
  samples: ["made(shuffled, 3, 3)", "made(shuffled, 2, 4, 2)", "made(shuffled, 2, 4), 'complete'", "T(0, 3)", "T(3, 0)"]

- op: _qr_backward
  args: (Tensor for_q, Tensor for_r, Tensor Q, Tensor R, str mode)
  doc: The gradient of `qr`.
  composite: qr_backward_composite
  dtypes: [float]

- op: qr_some
  args: (Tensor input, bool some=True)
  returns: (Tensor Q, Tensor R)
  doc: The older form of `linalg.qr`, whose mode is "reduced" if `some` and otherwise "complete".
  names: [qr]
  composite: qr_some_composite
  dtypes: [float]
  halves: false
  variants: [function, method, out]
  autocast: float32
  numpy: np.linalg.qr(input, "reduced" if some else "complete")
  samples: ["made(shuffled, 4, 3)", "made(shuffled, 3, 3), False"]
