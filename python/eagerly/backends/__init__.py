"""Switches that PyTorch programs set."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.backends._public import *
else:
    defer(globals())
