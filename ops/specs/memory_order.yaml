- op: _permute_result
  args: (Tensor input, int[] dims)
  doc: >-
    `permute` for a new tensor that nothing else will write to. The result does not count as a view, so an op can give
    its result any order in memory without making later in-place ops on it slower to differentiate.
  body: permute_result_body
  effects: {aliases: input}
  backward:
    input: _unpermute(grad, dims)
  numpy: input.transpose(dims)
  samples: ["T(2, 3, 4), (2, 0, -2)", "T(), ()", "T(0, 3), (1, 0)"]
