"""Running a module on devices and ranks."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.nn.parallel._public import *
else:
    defer(globals())
