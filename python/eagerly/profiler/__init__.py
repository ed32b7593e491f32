"""Time, memory and fallbacks for each op."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.profiler._public import *
else:
    defer(globals())
