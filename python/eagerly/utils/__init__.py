"""Tools around tensors and autograd."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.utils._public import *
else:
    defer(globals())
