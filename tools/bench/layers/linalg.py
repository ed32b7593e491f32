from __future__ import annotations

from . import Layer


def _definite(*shape: int) -> str:
    """Makes `a` a batch of well conditioned matrices, which are positive-definite as either triangle gives them."""
    return f"a = leaf{shape}; a.data.mul_({1 / shape[-1]}).add_(lib.eye({shape[-1]}), alpha=4)"


LAYERS = (
    Layer("vector_norm", "x = leaf(768, 3072)", "lib.linalg.vector_norm(x)"),
    Layer("normalize", "x = leaf(512, 768)", "F.normalize(x)"),
    Layer("addmm", "x = leaf(512, 768); w = leaf(768, 768); bias = leaf(768)", "lib.addmm(bias, x, w)"),
    Layer("einsum, small", "x = leaf(4, 8); y = leaf(4, 8)", "lib.einsum('ij,kj->ik', x, y)"),
    Layer(
        "einsum, attention",
        "q = leaf(8, 128, 12, 64); k = leaf(8, 128, 12, 64)",
        "lib.einsum('bqhd,bkhd->bhqk', q, k)",
    ),
    Layer("linalg.solve, 4x4", f"{_definite(4, 4)}; b = leaf(4)", "lib.linalg.solve(a, b)"),
    Layer("linalg.solve, 512x512", f"{_definite(512, 512)}; b = leaf(512, 16)", "lib.linalg.solve(a, b)"),
    Layer("linalg.inv, 10000x3x3", _definite(10000, 3, 3), "lib.linalg.inv(a)"),
    Layer("linalg.cholesky, 512x512", _definite(512, 512), "lib.linalg.cholesky(a)"),
    Layer("linalg.eigvalsh, 128x128", "a = leaf(128, 128)", "lib.linalg.eigvalsh(a)"),
    Layer("linalg.svdvals, 128x128", "a = leaf(128, 128)", "lib.linalg.svdvals(a)"),
)
