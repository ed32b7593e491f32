"""What programs ask of CUDA."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.cuda._public import *
else:
    defer(globals())
