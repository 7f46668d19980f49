"""Reading a remote file in few requests, without fetching much of one that is only glanced at."""

import io
from typing import IO, Any

import pyarrow as pa

from rtp_parsers.limits import MIB
from rtp_parsers.streams import PIECE_BYTES

_FIRST_BYTES = MIB // 8
_MOST_BYTES = 8 * MIB


def reading_ahead(file: pa.NativeFile) -> IO[bytes]:
    return io.BufferedReader(_Window(file), PIECE_BYTES)


class _Window(io.RawIOBase):
    """Holds one stretch of the file. While reading goes straight on, each stretch is longer than the last."""

    def __init__(self, file: pa.NativeFile) -> None:
        self._file, self._size = file, int(file.size())
        self._position = self._start = 0
        self._held = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("cannot seek to before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._held):
            self._fetch(len(buffer))
        piece = self._held[self._position - self._start :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _fetch(self, wanted: int) -> None:
        straight_on = self._position == self._start + len(self._held)
        ahead = min(4 * len(self._held), _MOST_BYTES) if straight_on else 0
        length = min(max(wanted, ahead, _FIRST_BYTES), self._size - self._position)
        self._start, self._held = self._position, memoryview(self._file.read_at(length, self._position))
