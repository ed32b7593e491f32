"""Streams and events. On a device that has none of its own, all work is in one order and these cost nothing."""

from __future__ import annotations

from eagerly import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly._device_module import DeviceLike


def _or_accelerator(device: DeviceLike) -> _C.device | str | int:
    from eagerly.accelerator import current_accelerator

    return device if device is not None else current_accelerator() or "cpu"


class Stream:
    """A queue of a device's work. `with stream:` sends this thread's ops on that device to it."""

    def __init__(self, device: DeviceLike = None, priority: int = 0) -> None:
        self._handle = _C.new_stream(_or_accelerator(device), priority)
        self._outer: list[tuple[_C.device, _C.StreamHandle]] = []

    @classmethod
    def _of(cls, handle: _C.StreamHandle) -> Stream:
        stream = cls.__new__(cls)
        stream._handle, stream._outer = handle, []
        return stream

    @property
    def device(self) -> _C.device:
        return self._handle.device

    @property
    def device_index(self) -> int:
        return self.device.index or 0

    @property
    def stream_id(self) -> int:
        return self._handle.id

    def query(self) -> bool:
        """Whether all work so far is done."""
        return self.record_event().query()

    def synchronize(self) -> None:
        self._handle.synchronize()

    def record_event(self, event: Event | None = None) -> Event:
        event = Event(self.device) if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Holds back later work until the event has happened."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Holds back later work until the other stream's work so far is done."""
        self.wait_event(stream.record_event())

    def __enter__(self) -> Stream:
        self._outer.append((_C.resolve_device(self.device.type), _C.current_stream(self.device)))
        _C.set_current_device(self.device)
        self._handle.make_current()
        return self

    def __exit__(self, *exception: object) -> None:
        device, handle = self._outer.pop()
        handle.make_current()
        _C.set_current_device(device)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and (self.device, self.stream_id) == (other.device, other.stream_id)

    def __hash__(self) -> int:
        return hash((self.device, self.stream_id))

    def __repr__(self) -> str:
        return f"eagerly.Stream(device='{self.device}', stream_id={self.stream_id})"


def handle_of(stream: Stream) -> _C.StreamHandle:
    if not isinstance(stream, Stream):
        raise TypeError(f"expected an eagerly.Stream, got {type(stream).__name__}")
    return stream._handle


class Event:
    """A place in a stream. One that was never recorded counts as having happened."""

    def __init__(
        self,
        device: DeviceLike = None,
        *,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
    ) -> None:
        if blocking:
            raise NotImplementedError("Event: blocking=True is not supported, since each backend decides how it waits")
        if interprocess:
            raise NotImplementedError("an Event cannot be shared between processes")
        self.device = _C.device(_or_accelerator(device))
        self._is_timed = enable_timing
        self._handle: _C.EventHandle | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Moves the event to the end of the stream's work so far."""
        self._handle = (_C.current_stream(self.device) if stream is None else handle_of(stream)).record(self._is_timed)
        self.device = self._handle.device

    def wait(self, stream: Stream | None = None) -> None:
        """Holds back the stream's later work until the event has happened."""
        handle = _C.current_stream(self.device.type) if stream is None else handle_of(stream)
        if self._handle is not None:
            self._handle.block(handle)

    def query(self) -> bool:
        return self._handle is None or self._handle.has_happened()

    def synchronize(self) -> None:
        if self._handle is not None:
            self._handle.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to the other. It waits for both."""
        if not (self._is_timed and end_event._is_timed):
            raise ValueError("elapsed_time: both events must be made with enable_timing=True")
        if self._handle is None or end_event._handle is None:
            raise ValueError("elapsed_time: both events must be recorded first")
        return self._handle.milliseconds_until(end_event._handle)


def _record_stream(self: _C.Tensor, stream: Stream) -> None:
    """Has nothing to do: freed memory waits for every stream in any case."""
    handle_of(stream)


for _name, _member in {"record_stream": _record_stream}.items():
    setattr(_C.Tensor, _name, _member)
