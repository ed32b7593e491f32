- op: addmm
  args: (Tensor input, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1)
  doc: Computes `beta * input + alpha * (mat1 @ mat2)`. A term whose factor is zero is left out, NaN and all.
  composite: addmm_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  autocast: lower
  backward:
    input: _weighted(grad, beta)
    mat1: _weighted(mm(grad, t(mat2)), alpha)
    mat2: _weighted(mm(t(mat1), grad), alpha)
  numpy: beta * input + alpha * (mat1 @ mat2)
  samples:
    - T(3, 5), T(3, 4), T(4, 5)
    - T(5), T(3, 4), T(4, 5)
    - T(3, 1), T(3, 4), T(4, 5), beta=2, alpha=3
    - T(), T(3, 0), T(0, 5), beta=2
    - T(2, 2), T(2, 2), T(2, 2), beta=0, alpha=2
    - T(2), T(2, 2), T(2, 2), alpha=0

- op: addmv
  args: (Tensor input, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1)
  doc: Computes `beta * input + alpha * (mat @ vec)`. A term whose factor is zero is left out, NaN and all.
  composite: addmv_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  autocast: {accelerator: lower}
  backward:
    input: _weighted(grad, beta)
    mat: outer(_weighted(grad, alpha), vec)
    vec: _weighted(matmul(grad, mat), alpha)
  numpy: beta * input + alpha * (mat @ vec)
  samples: ["T(3), T(3, 4), T(4)", "T(), T(3, 4), T(4), beta=2, alpha=3"]

- op: addbmm
  args: (Tensor input, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)
  doc: Like `addmm`, for the sum of a batch of products.
  composite: addbmm_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  autocast: lower
  numpy: beta * input + alpha * (batch1 @ batch2).sum(0, input.dtype)
  samples:
    - T(3, 5), T(2, 3, 4), T(2, 4, 5)
    - T(1), T(2, 3, 2), T(2, 2, 5), beta=2, alpha=3
    - T(), T(0, 3, 2), T(0, 2, 5)

- op: baddbmm
  args: (Tensor input, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)
  doc: Like `addmm`, for each of a batch of products.
  composite: baddbmm_composite
  dtypes: [int, float]
  variants: [function, method, inplace, out]
  autocast: lower
  backward:
    input: _weighted(grad, beta)
    batch1: _weighted(bmm(grad, transpose(batch2, 1, 2)), alpha)
    batch2: _weighted(bmm(transpose(batch1, 1, 2), grad), alpha)
  numpy: beta * input + alpha * (batch1 @ batch2)
  samples: ["T(2, 3, 5), T(2, 3, 4), T(2, 4, 5)", "T(3, 1), T(2, 3, 2), T(2, 2, 5), beta=2, alpha=3"]

- op: addr
  args: (Tensor input, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1)
  doc: Computes `beta * input + alpha * outer(vec1, vec2)`. With a `beta` of zero, `input` is left out, NaN and all.
  composite: addr_composite
  variants: [function, method, inplace, out]
  autocast: {accelerator: lower}
  backward:
    input: _weighted(grad, beta)
    vec1: _weighted(sum(grad * vec2, [1]), alpha)
    vec2: _weighted(sum(grad * unsqueeze(vec1, 1), [0]), alpha)
  numpy: (beta * input + alpha * np.outer(vec1, vec2)).astype(input.dtype)
  samples: ["T(3, 4), T(3), T(4)", "T(), T(3), T(4), beta=2, alpha=3", "T(4), T(3), T(4), beta=0"]

- op: _weighted
  args: (Tensor input, Scalar factor)
  doc: Multiplies by `factor`, which is free if that is one.
  composite: weighted_composite
  dtypes: [float]
  effects: {aliases: input}
  numpy: input * factor
  samples: ["T(3), 1", "T(3), 0.5"]

- op: outer
  args: (Tensor input, Tensor vec2)
  doc: The matrix of all products of one element from each of two vectors.
  names: [outer, ger]
  composite: outer_composite
  variants: [function, method, out]
  numpy: np.outer(input, vec2)
  samples: ["T(3), T(19)", "T(0), T(2)"]

- op: vecdot
  args: (Tensor x, Tensor y, *, int dim=-1)
  doc: The inner products of the vectors along `dim`, after broadcasting.
  names: [linalg.vecdot]
  composite: vecdot_composite
  dtypes: [float]
  variants: [out]
  autocast: lower
  numpy: reduce(np.sum, x * y, dim, False)
  samples: ["T(5), T(5)", "T(3, 4), T(4)", "T(3, 1), T(2, 1, 4), dim=1", "T(2, 0), T(2, 0)", "T(), T()"]

- op: cross
  args: (Tensor input, Tensor other, *, Dim dim=-1)
  doc: The cross products of the vectors of three elements along `dim`. The other dimensions broadcast.
  names: [linalg.cross]
  shape: cross_shape
  composite: cross_composite
  dtypes: [int, float]
  variants: [out]
  backward:
    input: cross(other, grad, dim=dim)
    other: cross(grad, input, dim=dim)
  numpy: cross(input, other, dim)
  samples: ["T(3), T(3)", "T(1, 3), T(4, 3)", "T(2, 3, 1), T(2, 3, 4), dim=1", "T(0, 3), T(0, 3)"]

- op: cross_along_first
  args: (Tensor input, Tensor other, int? dim=None)
  doc: Like `linalg.cross`, but `dim` is by default the first dimension of size three.
  names: [cross]
  composite: cross_along_first_composite
  dtypes: [int, float]
  variants: [function, method, out]
  autocast: {accelerator: widest}
  numpy: cross(input, other, input.shape.index(3) if dim is None else dim)
  samples: ["T(2, 3, 3), T(2, 3, 3)", "T(3, 3), T(3, 3), 1"]

- op: kron
  args: (Tensor input, Tensor other)
  doc: The Kronecker product, a block of `other` for each element of `input`.
  composite: kron_composite
  variants: [function, method, out]
  numpy: np.kron(input, other)
  samples: ["T(2, 3), T(4, 2)", "T(3), T(2, 1, 2)", "T(), T(3)", "T(), T()"]

- op: bilinear
  args: (Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None)
  doc: Computes `input1 @ weight[k] @ input2 + bias[k]` for each `k`, over the inputs' last dimensions.
  composite: bilinear_composite
  dtypes: [int, float]
  variants: [function, nn]
  autocast: {accelerator: widest}
  numpy: np.einsum("...i,kij,...j->...k", input1, weight, input2) + (0 if bias is None else bias)
  samples: ["T(2, 2, 3), T(2, 2, 4), T(5, 3, 4), T(5)", "T(3), T(2), T(4, 3, 2)", "T(0, 3), T(0, 2), T(4, 3, 2)"]
