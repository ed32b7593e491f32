"""Layers, losses and the module tree that holds their parameters."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.nn._public import *
else:
    defer(globals())
