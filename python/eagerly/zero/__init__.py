"""Data-parallel training that shards optimizer state, gradients and parameters over the ranks."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.zero._public import *
else:
    defer(globals())
