"""What the build is. None says that it was made without that toolkit."""

from eagerly import _C

__version__: str = _C.__version__
debug = False
cuda: "str | None" = None
hip: "str | None" = None
rocm: "str | None" = None
xpu: "str | None" = None
