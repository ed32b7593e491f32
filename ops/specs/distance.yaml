- op: pairwise_distance
  args: (Tensor x1, Tensor x2, float p=2.0, float eps=1e-06, bool keepdim=False)
  doc: The `p`-norm of `x1 - x2 + eps` along the last dimension.
  composite: pairwise_distance_composite
  widen: true
  dtypes: [int, float]
  variants: [function, nn]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(1.0 * x1 - x2 + eps, p, -1, keepdim)
  samples: ["T(3, 5), T(3, 5)", "T(2, 3, 5), T(5), 3.0, 0.25, True", "T(5), T(5), 1.0", "T(0, 5), T(0, 5)"]

- op: cosine_similarity
  args: (Tensor x1, Tensor x2, int dim=1, float eps=1e-08)
  doc: The cosine of the angle between the vectors along `dim`, whose lengths count as at least `eps`.
  composite: cosine_similarity_composite
  widen: true
  dtypes: [float]
  variants: [function, nn]
  autocast: {accelerator: float32}
  numpy: cosines(x1, x2, dim)
  samples: ["T(3, 5), T(3, 5)", "T(3, 1, 5), T(4, 5), -1", "T(3, 5), T(3, 1)", "T(5), T(5), 0", "T(0, 5), T(5)"]

- op: cdist
  args: (Tensor x1, Tensor x2, float p=2.0, str compute_mode="use_mm_for_euclid_dist_if_necessary")
  doc: >-
    The `p`-norm distance from each row of `x1` to each row of `x2`, over any batch dimensions. For `p=2`, a matrix
    product is faster, but loses digits between near rows. It is taken beyond 25 rows, always with
    "use_mm_for_euclid_dist", and never with "donot_use_mm_for_euclid_dist".
  composite: cdist_composite
  widen: true
  dtypes: [float]
  variants: [function]
  autocast: float32
  numpy: np.linalg.norm(x1[..., None, :] - x2[..., None, :, :], p, -1)
  samples:
    - T(3, 5), T(4, 5)
    - T(2, 1, 3, 5), T(2, 4, 5), 1.0
    - T(3, 5), T(2, 4, 5), 2.0, 'use_mm_for_euclid_dist'
    - T(3, 5), T(4, 5), inf
    - T(0, 5), T(4, 5), 3.0

- op: pdist
  args: (Tensor input, float p=2.0)
  doc: The `p`-norm distance from each row to each later one.
  composite: pdist_composite
  widen: true
  dtypes: [float]
  variants: [function, nn]
  autocast: {accelerator: float32}
  numpy: np.linalg.norm(input[:, None] - input, p, -1)[np.triu_indices(len(input), 1)]
  samples: ["T(5, 3)", "T(4, 3), 1.0", "T(3, 6), 3.0", "T(1, 3)", "T(0, 3)"]
