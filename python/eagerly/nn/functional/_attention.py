"""Multi-head attention with its projections."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor
from eagerly._nn_ops import linear, scaled_dot_product_attention

__all__ = ["multi_head_attention_forward"]


def _misuse(message: str) -> AssertionError:
    return AssertionError(f"multi_head_attention_forward: {message}")


def _additive(mask: Tensor, name: str, dtype: _C.dtype) -> Tensor:
    """Here, unlike in `scaled_dot_product_attention`, a bool mask is true where a key may not be seen."""
    if mask.dtype is _C.bool:
        return _C_ops.zeros_like(mask, dtype=dtype).masked_fill_(mask, float("-inf"))
    if not mask.is_floating_point():
        raise _misuse(f"only bool and floating types of {name} are supported")
    return mask


def _with_extra_keys(mask: Tensor, count: int) -> Tensor:
    return _C_ops.cat([mask, mask.new_zeros((*mask.shape[:-1], count))], -1) if count else mask


def _attention_mask(mask: Tensor, shape: tuple[int, int, int, int], dtype: _C.dtype) -> Tensor:
    """`shape` is that of the scores: batch, heads, queries and keys."""
    if mask.ndim not in (2, 3):
        raise _misuse(f"expected attn_mask to be 2-D or 3-D, but it is {mask.ndim}-D")
    expected = shape[2:] if mask.ndim == 2 else (shape[0] * shape[1], *shape[2:])
    if mask.shape != expected:
        raise RuntimeError(f"The shape of the {mask.ndim}D attn_mask is {tuple(mask.shape)}, but should be {expected}")
    return _additive(mask if mask.ndim == 2 else mask.reshape(shape), "attn_mask", dtype)


def _merged_mask(
    attn_mask: Tensor | None, padding: Tensor | None, shape: tuple[int, int, int, int], like: Tensor, rank: int
) -> Tensor | None:
    """What to add to scores of that shape, for inputs of that rank."""
    mask = None if attn_mask is None else _attention_mask(attn_mask, shape, like.dtype)
    if padding is None:
        return mask
    batch, _, _, keys = shape
    expected = (batch, keys) if rank == 3 else (keys,)
    if padding.shape != expected:
        raise _misuse(f"expected key_padding_mask to have the shape {expected}, got {tuple(padding.shape)}")
    padding = _additive(padding, "key_padding_mask", like.dtype).reshape(batch, 1, 1, keys)
    return padding if mask is None else mask + padding


def _project(
    inputs: tuple[Tensor, Tensor, Tensor], weights: Tensor | tuple[Tensor | None, ...], bias: Tensor | None
) -> list[Tensor]:
    """`weights` is packed, or has one matrix for each input."""
    if isinstance(weights, Tensor):
        if inputs[0] is inputs[1] is inputs[2]:
            return list(linear(inputs[0], weights, bias).chunk(3, -1))
        weights = tuple(weights.chunk(3))
    size = inputs[0].size(-1)
    biases = (None, None, None) if bias is None else bias.chunk(3)
    projected = []
    for name, input, weight, own_bias in zip("qkv", inputs, weights, biases, strict=True):
        if weight is None:
            raise AssertionError(f"use_separate_proj_weight is True but {name}_proj_weight is None")
        expected = (size, input.size(-1))
        if weight.shape != expected:
            raise _misuse(f"expected a weight of shape {expected} for {name}, got {tuple(weight.shape)}")
        projected.append(linear(input, weight, own_bias))
    return projected


def _split_heads(projected: Tensor, heads: int) -> Tensor:
    length, batch, size = projected.shape
    return projected.reshape(length, batch, heads, size // heads).permute(1, 2, 0, 3)


def _memory(projected: Tensor, static: Tensor | None, bias: Tensor | None, heads: int, add_zero: bool) -> Tensor:
    """The keys or the values, as batch, heads, length and size."""
    if static is None and bias is None and not add_zero:
        return _split_heads(projected, heads)
    _, batch, size = projected.shape
    if static is None:
        if bias is not None:
            projected = _C_ops.cat([projected, bias.expand(1, batch, size)])
        memory = _split_heads(projected, heads)
    else:
        if bias is not None:
            raise _misuse("a bias cannot be added to static keys or values")
        if static.ndim != 3 or static.shape[::2] != (batch * heads, size // heads):
            raise _misuse(f"expected static keys and values of shape ({batch * heads}, *, {size // heads})")
        memory = static.reshape(batch, heads, *static.shape[1:])
    return _C_ops.cat([memory, memory.new_zeros((batch, heads, 1, size // heads))], 2) if add_zero else memory


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Projects inputs of shape `(length, batch, size)` or `(length, size)`, attends with each head, and projects back.

    Returns the output and, with `need_weights`, the weights; without them it takes the fused kernel. A bool mask is
    true where a key may not be seen. `is_causal` promises that `attn_mask` is the causal mask.
    """
    rank = query.ndim
    if rank not in (2, 3):
        raise _misuse(f"query should be an unbatched 2-D or a batched 3-D tensor, but it is {rank}-D")
    if not key.ndim == value.ndim == rank:
        raise _misuse(f"expected key and value to be {rank}-D, as query is")
    if key is not value and key.shape[:-1] != value.shape[:-1]:
        raise _misuse("key and value must have the same length and batch")
    size = query.size(-1)
    if size != embed_dim_to_check:
        raise _misuse(f"was expecting embedding dimension of {embed_dim_to_check}, but got {size}")
    if num_heads <= 0 or size % num_heads:
        raise _misuse(f"embed_dim {size} not divisible by num_heads {num_heads}")
    if (bias_k is None) != (bias_v is None):
        raise _misuse("bias_k and bias_v must both be given, or neither")
    if is_causal and attn_mask is None:
        raise RuntimeError("multi_head_attention_forward: is_causal is only a hint, and needs attn_mask too")

    if use_separate_proj_weight:
        projected = _project((query, key, value), (q_proj_weight, k_proj_weight, v_proj_weight), in_proj_bias)
    elif in_proj_weight is None:
        raise AssertionError("use_separate_proj_weight is False but in_proj_weight is None")
    else:
        projected = _project((query, key, value), in_proj_weight, in_proj_bias)
    q, k, v = projected if rank == 3 else (x.unsqueeze(1) for x in projected)
    length, batch, _ = q.shape
    if k.size(1) != batch:
        raise RuntimeError(f"multi_head_attention_forward: query has a batch of {batch}, but key of {k.size(1)}")
    q = _split_heads(q, num_heads)
    k = _memory(k, static_k, bias_k, num_heads, add_zero_attn)
    v = _memory(v, static_v, bias_v, num_heads, add_zero_attn)

    extra_keys = (bias_k is not None) + bool(add_zero_attn)
    keys = k.size(2) - extra_keys
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = _merged_mask(None if is_causal else attn_mask, key_padding_mask, (batch, num_heads, length, keys), q, rank)
    if mask is not None:
        mask = _with_extra_keys(mask, extra_keys)

    p = dropout_p if training else 0.0
    weights = None
    if need_weights:
        scores = (q * (size // num_heads) ** -0.5) @ k.transpose(2, 3)
        weights = _C_ops.dropout((scores if mask is None else scores + mask.to(scores.dtype)).softmax(-1), p, True)
        attended = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
        weights = weights if rank == 3 else weights.squeeze(0)
    else:
        attended = scaled_dot_product_attention(q, k, v, mask, p, is_causal)
    return linear(attended.permute(2, 0, 1, 3).reshape(query.shape), out_proj_weight, out_proj_bias), weights
