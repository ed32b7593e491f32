"""Attention with several heads, and its projections."""

from __future__ import annotations

from eagerly.nn import functional as F
from eagerly.nn import init
from eagerly.nn.functional._attention import _merged_mask
from eagerly.nn.modules._layers import empty_parameter
from eagerly.nn.modules.linear import NonDynamicallyQuantizableLinear
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType
    from eagerly.nn.parameter import Parameter

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Module):
    """See `nn.functional.multi_head_attention_forward`. With `need_weights=False` it takes the fused kernel."""

    # The first, or the next three, are None: one matrix serves if keys and values are as wide as the queries.
    in_proj_weight: Parameter | Any
    q_proj_weight: Parameter | Any
    k_proj_weight: Parameter | Any
    v_proj_weight: Parameter | Any
    in_proj_bias: Parameter | None
    bias_k: Parameter | None
    bias_v: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError(f"MultiheadAttention: the sizes must be positive, got {embed_dim=} and {num_heads=}")
        if embed_dim % num_heads:
            raise AssertionError(f"MultiheadAttention: {embed_dim=} cannot be split among {num_heads=}")
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.batch_first = batch_first
        self.add_zero_attn = add_zero_attn
        for name, shape, is_present in (
            ("in_proj_weight", (3 * embed_dim, embed_dim), packed),
            ("q_proj_weight", (embed_dim, embed_dim), not packed),
            ("k_proj_weight", (embed_dim, self.kdim), not packed),
            ("v_proj_weight", (embed_dim, self.vdim), not packed),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ):
            self.register_parameter(name, empty_parameter(shape, device, dtype) if is_present else None)
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for fill, parameters in (
            (init.xavier_uniform_, (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def _attend_to_itself(self, x: Tensor, attn_mask: Tensor | None, padding: Tensor | None, is_causal: bool) -> Tensor:
        """A transformer layer's call, in the fewest ops."""
        first, second, size = x.shape
        heads, batch_first = self.num_heads, self.batch_first
        packed = F.linear(x, self.in_proj_weight, self.in_proj_bias).reshape(first, second, 3, heads, self.head_dim)
        q, k, v = packed.permute((2, 0, 3, 1, 4) if batch_first else (2, 1, 3, 0, 4)).unbind()
        mask = None
        if padding is not None or (attn_mask is not None and not is_causal):
            batch, length = (first, second) if batch_first else (second, first)
            mask, is_causal = _merged_mask(attn_mask, padding, (batch, heads, length, length), q, 3), False
        attended = F.scaled_dot_product_attention(q, k, v, mask, self.dropout if self.training else 0.0, is_causal)
        merged = attended.permute((0, 2, 1, 3) if batch_first else (2, 0, 1, 3)).reshape(first, second, size)
        return F.linear(merged, self.out_proj.weight, self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        is_batched, is_self = query.ndim == 3, query is key is value
        if (
            is_batched
            and is_self
            and not (need_weights or self.add_zero_attn or (is_causal and attn_mask is None))
            and self._qkv_same_embed_dim
            and self.bias_k is None
            and query.size(2) == self.embed_dim
        ):
            return self._attend_to_itself(query, attn_mask, key_padding_mask, is_causal), None
        transposes = self.batch_first and is_batched
        if transposes:
            query = query.transpose(0, 1)
            # One tensor three times is projected with one product.
            key, value = (query, query) if is_self else (key.transpose(0, 1), value.transpose(0, 1))
        output, weights = F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            self.in_proj_weight,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout,
            self.out_proj.weight,
            self.out_proj.bias,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            not self._qkv_same_embed_dim,
            self.q_proj_weight,
            self.k_proj_weight,
            self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
        )
        return output.transpose(0, 1) if transposes else output, weights
