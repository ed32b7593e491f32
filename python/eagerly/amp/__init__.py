"""Mixed precision."""

from eagerly.amp._custom_functions import custom_bwd, custom_fwd
from eagerly.amp.autocast_mode import autocast, is_autocast_available
from eagerly.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
