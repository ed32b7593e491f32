"""Tracing a failure in backward to the line of forward that caused it. The mode belongs to a thread."""

from __future__ import annotations

import sys

from eagerly import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _current() -> tuple[bool, bool]:
    return _C.is_anomaly_enabled(), _C.is_anomaly_check_nan_enabled()


class detect_anomaly:
    """A context in which nodes note the stack that made them, and a backward that fails warns with that stack.

    With `check_nan`, a node that gives a NaN gradient fails. Both forward and backward must run inside.
    """

    def __init__(self, check_nan: bool = True) -> None:
        import warnings

        warnings.warn("Anomaly Detection has been enabled. It is slow, and meant only for debugging.", stacklevel=2)
        self._check_nan = check_nan
        self._earlier: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._earlier.append(_current())
        _C.set_anomaly_detection(True, self._check_nan)

    def __exit__(self, *exception: object) -> None:
        _C.set_anomaly_detection(*self._earlier.pop())


class set_detect_anomaly:
    """Turns anomaly detection on or off at once. As a context manager, it also restores the earlier setting."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        if not isinstance(mode, bool) or not isinstance(check_nan, bool):
            raise TypeError(f"set_detect_anomaly takes bools, got {mode!r} and {check_nan!r}")
        self._earlier = _current()
        _C.set_anomaly_detection(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _C.set_anomaly_detection(*self._earlier)


# The core calls the next two.


def _capture_origin(running: _C.Node | None) -> dict[str, Any]:
    """The metadata of a new node. `running` is the node whose backward is making it, if any."""
    import traceback

    metadata: dict[str, Any] = {"traceback_": traceback.format_stack(sys._getframe().f_back)}
    if running is not None:
        metadata["parent_"] = running
    return metadata


def _report_origin(node: _C.Node) -> None:
    import warnings

    def describe(step: _C.Node) -> str:
        if "traceback_" not in step.metadata:
            return "No forward pass information available; enable anomaly detection during forward too."
        return "Traceback of forward call that caused the error:\n" + "".join(step.metadata["traceback_"])

    message = f"Error detected in {node.name()}. {describe(node)}"
    while "parent_" in node.metadata:
        node = node.metadata["parent_"]
        message += f"\nPrevious calculation was induced by {node.name()}. {describe(node)}"
    warnings.warn(message, stacklevel=2)
