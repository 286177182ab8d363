"""Reading an incoming association's socket, in pynetdicom's place.

pynetdicom reads 4 KiB at a time, believes any stated length, and copies each fragment of a data set
several times on its way to the file. This reader holds to limits, and writes those fragments itself.
"""

import contextlib
import socket
import struct
import time
from pathlib import Path
from typing import Any

from pynetdicom.association import Association

LARGEST_PDU = 4 * 2**20
IDLE_SECONDS = 120

_P_DATA = 4
_PDU_HEADER, _ITEM_HEADER = struct.Struct(">BxL"), struct.Struct(">LxB")
_TURN_SECONDS = 0.25
"""After this long, pynetdicom gets a fragment, and with it the chance to run its timers or abort."""


class Link:
    def __init__(self, association: Association, largest_object: int) -> None:
        transport = association.dul.socket
        assert transport is not None and transport.socket is not None
        self._association, self._socket, self._largest_object = association, transport.socket, largest_object
        self._socket.settimeout(IDLE_SECONDS)
        self._read_ahead: bytearray | None = None
        transport.recv = self._receive  # type: ignore[method-assign, assignment]

    def _receive(self, size: int) -> bytearray:
        """pynetdicom asks for a PDU's header and for its body, in turn."""
        if self._read_ahead is None:
            return self._next_header()
        start, self._read_ahead = self._read_ahead, None
        return start + self._read(size - len(start)) if start else self._read(size)

    def _next_header(self) -> bytearray:
        """That of the next PDU that is more than a middle fragment of a data set (PS3.8 9.3.5 and E.2)."""
        draft, until = half_received(self._association), time.monotonic() + _TURN_SECONDS
        in_step = draft is not None and self._association.dul.event_queue.empty()
        while True:
            if draft is not None and draft.tell() > self._largest_object:
                raise OSError("the object is past the size limit")
            header, self._read_ahead = self._read(_PDU_HEADER.size), bytearray()
            kind, length = _PDU_HEADER.unpack(header)
            if not in_step or kind != _P_DATA or length < _ITEM_HEADER.size or time.monotonic() > until:
                return header
            self._read_ahead = self._read(_ITEM_HEADER.size)
            if _ITEM_HEADER.unpack(self._read_ahead) != (length - 4, 0):
                return header
            draft.write(self._read(length - _ITEM_HEADER.size))

    def _read(self, size: int) -> bytearray:
        if size > 2 * LARGEST_PDU:
            raise OSError("the PDU is past the size limit")
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise ConnectionResetError
            rest = rest[count:]
        if hasattr(socket, "TCP_QUICKACK"):  # Senders that use Nagle's algorithm wait for this.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return data


def half_received(association: Association) -> Any:
    """The open file of the object that is on its way in, if one is."""
    return getattr(association.dimse.message, "_data_set_file", None)


def drop_half_received(association: Association) -> None:
    if draft := half_received(association):
        with contextlib.suppress(OSError):
            Path(draft.name).unlink()
            draft.close()
