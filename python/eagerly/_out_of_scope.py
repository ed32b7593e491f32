"""Names for complex, sparse and quantised tensors. A program may mention them, and is told when it uses one."""

from __future__ import annotations

from eagerly import _C
from eagerly._layouts import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def _refusal(name: str, kind: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"{name}: {kind} tensors are out of scope for Eagerly")

    return refuse


class _Namespace:
    """Stands for a module all of whose functions are out of scope."""

    def __init__(self, name: str, kind: str) -> None:
        self._name, self._kind = name, kind

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _refusal(f"{self._name}.{name}", self._kind)


_FUNCTIONS = {
    "complex": "complex polar view_as_complex view_as_real stft istft",
    "sparse": "sparse_coo_tensor sparse_csr_tensor sparse_csc_tensor sparse_bsr_tensor sparse_bsc_tensor "
    "sparse_compressed_tensor",
    "quantised": "quantize_per_tensor quantize_per_channel quantize_per_tensor_dynamic",
}
_METHODS = {
    "complex": "chalf cfloat cdouble",
    "sparse": "to_sparse to_sparse_coo to_sparse_csr to_sparse_csc to_sparse_bsr to_sparse_bsc sparse_mask coalesce",
    "quantised": "int_repr q_scale q_zero_point qscheme",
}

# The stubs leave these out, so that a type checker reports their use.
NAMES = {
    **{name: _refusal(name, kind) for kind, names in _FUNCTIONS.items() for name in names.split()},
    **{f"sparse_{form}": layout(f"sparse_{form}") for form in ("coo", "csr", "csc", "bsr", "bsc")},
    **_C.placeholder_dtypes,
    "chalf": _C.placeholder_dtypes["complex32"],
    "cfloat": _C.placeholder_dtypes["complex64"],
    "cdouble": _C.placeholder_dtypes["complex128"],
    "fft": _Namespace("fft", "complex"),
    "sparse": _Namespace("sparse", "sparse"),
}

for _kind, _names in _METHODS.items():
    for _name in _names.split():
        setattr(_C.Tensor, _name, _refusal(_name, _kind))
