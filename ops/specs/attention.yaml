- op: scaled_dot_product_attention
  args: >-
    (Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *,
    float? scale=None, bool enable_gqa=False)
  doc: >-
    Computes `dropout(softmax(query @ key.mT * scale + attn_mask)) @ value`, with broadcast leading dimensions. `scale`
    defaults to one over the root of the query's last size. A bool mask is true where a key may be seen, and with
    `is_causal` query i sees the keys up to i. A query that sees no key gives zeros. With `enable_gqa`, neighbouring
    query heads (dimension -3) share a head of `key` and `value`.
  composite: attention_composite
  dtypes: [float]
  effects: {random: true}
  variants: [nn]
  autocast: lower
  numpy: attention(query, key, value, attn_mask, is_causal, scale, enable_gqa)
  samples:
    - T(2, 2, 7, 5), T(2, 2, 9, 5), T(2, 2, 9, 3)
    - T(2, 7, 4), T(2, 5, 4), T(2, 5, 8), is_causal=True, scale=0.3
    - T(3, 4), T(5, 4), T(5, 2), T(3, 5)
    - T(2, 2, 3, 4), T(2, 2, 2, 4), T(2, 2, 2, 4), B(2, 1, 3, 2)
    - T(2, 3, 2), T(2, 1, 1, 4, 2), T(2, 1, 4, 2), T(2, 1, 1, 4)
    - T(1, 4, 3, 2), T(1, 2, 3, 2), T(1, 2, 3, 2), is_causal=True, enable_gqa=True
    - T(2, 4, 1, 3), T(2, 2, 3, 3), T(2, 2, 3, 2), T(4, 1, 3), enable_gqa=True
    - T(6, 2, 2), T(2, 3, 2), T(3, 3, 2), enable_gqa=True
    - T(2, 3), T(0, 3), T(0, 2)
    - T(0, 2, 3), T(0, 4, 3), T(0, 4, 3)

- op: _attention
  args: >-
    (Tensor query, Tensor key, Tensor value, Tensor? mask, float scale, bool is_causal, bool interleaved, float p,
    int seed, int offset)
  returns: (Tensor output, Tensor _shift, Tensor _total)
  doc: >-
    Attention over tensors of shape `(batch, heads, length, size)`, or with `interleaved`, `(batch, length, heads,
    size)`. The query's heads are a multiple of the others'. The mask is bool or float, and broadcasts to `(batch,
    heads, queries, keys)`; `p`, `seed` and `offset` are those of a `_dropout` of the weights in that shape. Each
    query's softmax is `exp(scores - _shift) / _total`. These two have the shape `(batch, heads, queries)`, and are at
    least float32. Both are 0 for a query that sees no key.
  shape: fused_attention_shape
  composite: fused_attention_composite
  dtypes: [float]
  backward:
    query, key, value: >-
      _attention_backward(grad, query, key, value, mask, scale, is_causal, interleaved, p, seed, offset, output, _shift,
      _total)
    mask: _attention_mask_backward(grad, query, key, value, mask, scale, is_causal, interleaved, p, seed, offset)
  numpy: fused_attention(query, key, value, mask, scale, is_causal, interleaved, p, seed, offset)
  samples:
    - T(2, 7, 2, 3), T(2, 5, 1, 3), T(2, 5, 1, 4), T(7, 5), 0.5, True, True, 0.25, 42, 3
    - T(1, 4, 1, 3), T(1, 2, 5, 3), T(1, 2, 5, 4), None, 0.5, False, False, 0.25, 7, 0

- op: _attention_backward
  args: >-
    (Tensor upstream, Tensor query, Tensor key, Tensor value, Tensor? mask, float scale, bool is_causal,
    bool interleaved, float p, int seed, int offset, Tensor output, Tensor shift, Tensor total)
  returns: (Tensor of_query, Tensor of_key, Tensor of_value)
  doc: >-
    The gradients of `_attention`. That op's results only save a kernel time. The composite does without them, since
    the hidden ones have no history.
  shape: fused_attention_backward_shape
  composite: fused_attention_backward_composite
  dtypes: [float]

- op: _attention_mask_backward
  args: >-
    (Tensor upstream, Tensor query, Tensor key, Tensor value, Tensor mask, float scale, bool is_causal,
    bool interleaved, float p, int seed, int offset)
  doc: The gradient of the mask of `_attention`, before broadcast dimensions are summed.
  composite: attention_mask_backward_composite
  widen: true
  dtypes: [float]
