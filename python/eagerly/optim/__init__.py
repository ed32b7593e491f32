"""Rules that update parameters from their gradients."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.optim._public import *
else:
    defer(globals())
