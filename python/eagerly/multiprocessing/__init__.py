"""Python's multiprocessing under PyTorch's name."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.multiprocessing._public import *
else:
    defer(globals())
