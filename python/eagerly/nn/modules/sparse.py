"""Tables of embeddings."""

from __future__ import annotations

from eagerly import no_grad
from eagerly._C_ops import embedding
from eagerly.nn import functional as F
from eagerly.nn import init
from eagerly.nn.modules._layers import empty_parameter, joined, settings
from eagerly.nn.modules.module import Module
from eagerly.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType

__all__ = ["Embedding", "EmbeddingBag"]


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise AssertionError(f"from_pretrained: embeddings must be 2D, got the shape {tuple(embeddings.shape)}")
    return embeddings.size(0), embeddings.size(1)


class _Table(Module):
    def __init__(
        self,
        shape: tuple[int, int],
        padding_idx: int | None,
        max_norm: float | None,
        norm_type: float,
        scale_grad_by_freq: bool,
        sparse: bool,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = shape
        rows = self.num_embeddings
        if padding_idx and not -rows <= padding_idx < rows:
            raise AssertionError(f"{type(self).__name__}: padding_idx must be within {rows} rows, got {padding_idx}")
        self.padding_idx = padding_idx % rows if padding_idx else padding_idx
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse

    def _start_from(self, given: Tensor | None, freeze: bool, device: Device, dtype: DType) -> None:
        shape = self.num_embeddings, self.embedding_dim
        if given is None:
            self.weight = empty_parameter(shape, device, dtype)
            self.weight.requires_grad_(not freeze)
            self.reset_parameters()
        elif given.shape == shape:
            self.weight = Parameter(given, not freeze)
        else:
            raise AssertionError(f"{type(self).__name__}: _weight must be {shape}, got {tuple(given.shape)}")

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            with no_grad():
                self.weight[self.padding_idx].zero_()


class Embedding(_Table):
    """Looks up rows of `weight`, which starts standard normal. Row `padding_idx` starts zero and is not trained."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__((num_embeddings, embedding_dim), padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        self._start_from(_weight, _freeze, device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer whose weight shares the elements of `embeddings`."""
        rows, size = _table_shape(embeddings)
        return cls(rows, size, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse, embeddings, freeze)

    def forward(self, input: Tensor) -> Tensor:
        if self.padding_idx is None and self.max_norm is None:
            return embedding(self.weight, input, -1, self.scale_grad_by_freq, self.sparse)
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )

    def extra_repr(self) -> str:
        changed = settings(self, padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False)
        return joined(self.num_embeddings, self.embedding_dim, changed)


class EmbeddingBag(_Table):
    """The "sum", "mean" or "max" of each bag of rows of `weight`; see `nn.functional.embedding_bag`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__((num_embeddings, embedding_dim), padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        self.mode = mode
        self.include_last_offset = include_last_offset
        self._start_from(_weight, False, device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A layer whose weight shares the elements of `embeddings`."""
        rows, size = _table_shape(embeddings)
        options = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        layer = cls(rows, size, *options, embeddings, include_last_offset, padding_idx)
        layer.weight.requires_grad_(not freeze)
        return layer

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        changed = settings(self, max_norm=None, norm_type=2, scale_grad_by_freq=False)
        mode = f"mode={self.mode!r}"
        return joined(self.num_embeddings, self.embedding_dim, changed, mode, settings(self, padding_idx=None))
