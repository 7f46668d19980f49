"""From the lines of a log to its events."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, cast

import msgspec

from ..errors import ParseError
from ..limits import MAX_LINE_BYTES, MIB
from ..streams import PIECE_BYTES, Pieces, stream_of
from .events import Event, TaskEnd

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_DECODERS: dict[bytes, Callable[[bytes], Event]] = {
    str(event.__struct_config__.tag).encode(): msgspec.json.Decoder(event).decode for event in Event.__subclasses__()
}
_OPENING = b'{"Event":"'
_TASK_START, _TASK_END = _OPENING + b'SparkListenerTaskStart"', _OPENING + b'SparkListenerTaskEnd"'
_LINE_ENDS = (b"}\n", b"}\r\n")
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


class _Named(msgspec.Struct):
    event: str = msgspec.field(name="Event")


_decode_name = msgspec.json.Decoder(_Named).decode


class EventReader:
    """Reads one file's events, and counts its lines."""

    def __init__(self) -> None:
        self.n_events = 0
        self.n_bad_lines = 0
        self.first_bad_line: int | None = None
        self.is_cut = False

    def read(self, stream: IO[bytes], tasks: list[TaskEnd], batch_size: int) -> Iterator[Event | None]:
        """Yields events, except that task ends go straight into `tasks`, with None yielded whenever that is full.

        Nearly all lines are about tasks, so those take the shortest way.
        """
        decode_task = cast(Callable[[bytes], TaskEnd], _DECODERS[b"SparkListenerTaskEnd"])
        number = n_blank = 0
        for number, line in enumerate(_lines(stream), 1):
            if line.startswith(_TASK_END):
                try:
                    event: Event | None = decode_task(line)
                except _UNREADABLE:
                    event = self._event(line, number)
            elif line.startswith(_TASK_START) and line.endswith(_LINE_ENDS):
                continue
            elif line.isspace():
                n_blank += 1
                continue
            else:
                event = self._event(line, number)
            if type(event) is TaskEnd:
                tasks.append(event)
                if len(tasks) >= batch_size:
                    yield None
            elif event is not None:
                yield event
        self.n_events = number - n_blank - self.n_bad_lines - self.is_cut

    def _event(self, line: bytes, number: int) -> Event | None:
        if len(line) > MAX_LINE_BYTES:
            raise ParseError(f"line {number} is longer than the limit of {MAX_LINE_BYTES // MIB} MiB")
        try:
            return decode(line)
        except _UNREADABLE:
            if line.endswith(b"\n"):
                self.n_bad_lines += 1
                self.first_bad_line = self.first_bad_line or number
            else:
                self.is_cut = True
            return None


def decode(line: bytes) -> Event | None:
    """The line's event, or None if it is of no interest. Raises if the line is not an event."""
    try:
        return _decode_strictly(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _decode_strictly(_repaired(line))


def _decode_strictly(line: bytes) -> Event | None:
    if line.startswith(_OPENING) and line.endswith(_LINE_ENDS):
        name = line[len(_OPENING) : line.find(b'"', len(_OPENING))]
    else:
        name = _decode_name(line).event.encode()
    decoder = _DECODERS.get(name)
    return decoder(line) if decoder else None


def _repaired(line: bytes) -> bytes:
    """The line without what Java and other tools write but msgspec refuses: stray bytes, lone surrogates and nulls."""
    text = line.decode("utf-8-sig", errors="replace")
    value = json.loads(text, strict=False, parse_constant=lambda _: None, object_pairs_hook=_without_nulls)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value is not None}


def _lines(stream: IO[bytes]) -> Iterator[bytes]:
    buffered = io.BufferedReader(cast(io.RawIOBase, stream), PIECE_BYTES)
    utf8 = stream_of(_from_utf16(buffered)) if buffered.peek(2).startswith(UTF16_MARKS) else buffered
    return iter(partial(utf8.readline, MAX_LINE_BYTES + 1), b"")


def _from_utf16(stream: IO[bytes]) -> Pieces:
    for text in codecs.iterdecode(iter(partial(stream.read, PIECE_BYTES), b""), "utf-16", errors="replace"):
        yield text.encode()
