"""The line between a loader and one worker. Each learns of the other's end by reading the end of it."""

from __future__ import annotations

import os
import socket
import struct
import weakref
from typing import TypeAlias

from eagerly.utils.data._utils.parcel import INLINE_BYTES

Parcel: TypeAlias = tuple[bytes, int | None]

_owned: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_inherited() -> None:
    for inherited in list(_owned):
        inherited.close()


os.register_at_fork(after_in_child=_close_inherited)


def connected_pair() -> tuple[socket.socket, socket.socket]:
    """Messages arrive whole or not at all, so a sender that is killed cannot leave the reader waiting."""
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Channel:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever socket.setdefaulttimeout says
        self._socket = end
        self.fileno, self.close = end.fileno, end.close
        _owned.add(end)  # a copy in a forked process would keep the line open

    def send(self, parcel: Parcel) -> None:
        """Closes the parcel's descriptor. That the other side is gone is left for `receive` to tell."""
        message, descriptor = parcel
        try:
            # Even a program that has restored the default action for SIGPIPE must survive this.
            rights = (
                [] if descriptor is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", descriptor))]
            )
            self._socket.sendmsg([message], rights, socket.MSG_NOSIGNAL)
        except ConnectionError:
            pass
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def receive(self) -> Parcel | None:
        """None once the other side is gone."""
        try:
            message, descriptors, flags, _ = socket.recv_fds(self._socket, INLINE_BYTES, 1)
        except ConnectionError:
            return None
        if flags & socket.MSG_CTRUNC:
            raise RuntimeError("a batch cannot be received, because this process has too many open files")
        return (message, descriptors[0] if descriptors else None) if message else None
