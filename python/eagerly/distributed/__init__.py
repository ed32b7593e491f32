"""Processes that train together. Start them with `eagerly run --nproc N script.py`."""

from eagerly._deferred import defer
from eagerly.distributed._state import is_available as is_available
from eagerly.distributed._state import is_initialized as is_initialized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.distributed._public import *
else:
    defer(globals())
