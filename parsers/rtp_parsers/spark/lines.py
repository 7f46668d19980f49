"""From the lines of a log to its events."""

import codecs
import io
import json
from collections.abc import Iterator
from functools import partial, reduce
from operator import or_
from typing import IO, Any, cast

import msgspec

from ..errors import ParseError
from ..limits import MAX_LINE_BYTES, MIB
from ..streams import PIECE_BYTES, Pieces, stream_of
from .events import EVENTS, Event, Ignored

UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_TAGS = {event.__struct_config__.tag for event in EVENTS}
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(reduce(or_, EVENTS))
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


class _Tagged(msgspec.Struct):
    tag: str = msgspec.field(name="Event")


_TAG_DECODER = msgspec.json.Decoder(_Tagged)


class EventReader:
    """Reads one file's events, and counts its lines."""

    def __init__(self) -> None:
        self.n_events = 0
        self.n_bad_lines = 0
        self.is_cut = False

    def read(self, stream: IO[bytes]) -> Iterator[list[Event]]:
        """Many lines are decoded in one call. Only where that fails, as on a vendor's event, do they go one by one."""
        for chunk in _chunks(stream):
            try:
                events = _DECODER.decode_lines(chunk)
            except _UNREADABLE:
                events = list(self._line_by_line(chunk))
            self.n_events += len(events)
            yield events

    def _line_by_line(self, chunk: bytes) -> Iterator[Event]:
        for line in io.BytesIO(chunk):
            if line.isspace():
                continue
            try:
                yield _decode(line)
            except _UNREADABLE:
                if line.endswith(b"\n"):
                    self.n_bad_lines += 1
                else:
                    self.is_cut = True


def _decode(line: bytes) -> Event:
    try:
        return _decode_strictly(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _decode_strictly(_repaired(line))


def _decode_strictly(line: bytes) -> Event:
    try:
        return _DECODER.decode(line)
    except msgspec.ValidationError:
        if _TAG_DECODER.decode(line).tag in _TAGS:
            raise
        return Ignored()


def _repaired(line: bytes) -> bytes:
    """The line without what Java and other tools write but msgspec refuses: stray bytes, lone surrogates and nulls."""
    text = line.decode("utf-8-sig", errors="replace")
    value = json.loads(text, strict=False, parse_constant=lambda _: None, object_pairs_hook=_without_nulls)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value is not None}


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """Whole lines, in UTF-8."""
    buffered = io.BufferedReader(cast(io.RawIOBase, stream))
    utf8 = stream_of(_from_utf16(buffered)) if buffered.peek(2).startswith(UTF16_MARKS) else buffered
    while chunk := utf8.read(PIECE_BYTES):
        rest_of_line = utf8.readline(MAX_LINE_BYTES)
        if len(rest_of_line) == MAX_LINE_BYTES:
            raise ParseError(f"it has a line longer than the limit of {MAX_LINE_BYTES // MIB} MiB")
        yield chunk + rest_of_line


def _from_utf16(stream: IO[bytes]) -> Pieces:
    for text in codecs.iterdecode(iter(partial(stream.read, PIECE_BYTES), b""), "utf-16", errors="replace"):
        yield text.encode()
