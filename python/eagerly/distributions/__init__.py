"""Probability distributions that can be sampled, scored and differentiated."""

from eagerly._deferred import defer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.distributions._public import *
else:
    defer(globals())
