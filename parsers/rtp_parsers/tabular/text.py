"""From bytes to lines, whatever the encoding and the line ends."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from ..errors import ParseError
from ..files import LogFile
from ..limits import MAX_LINE_BYTES, MIB

_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_AS_WINDOWS = "rtp-cp1252"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = ("\0", "\ufeff", "\u200b", "\x1a")


def text_lines(file: LogFile) -> Iterator[str]:
    """The file's lines. Each ends in a line feed, but for a last one that had no line end."""
    with file.open() as stream:
        yield from _lines(iter(partial(stream.read, MIB), b""))


def head_lines(head: bytes) -> list[str]:
    """The same, for the first bytes of a file."""
    return list(_lines(iter([head])))


def _lines(chunks: Iterator[bytes]) -> Iterator[str]:
    unfinished: list[str] = []
    for text in _decoded(chunks):
        lines = io.StringIO(text).readlines()
        rest = lines.pop() if lines and not text.endswith("\n") else ""
        if lines:
            lines[0] = "".join((*unfinished, lines[0]))
            unfinished.clear()
            yield from lines
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_LINE_BYTES:
            raise ParseError(f"a line is longer than the limit of {MAX_LINE_BYTES // MIB} MiB")
    if last := "".join(unfinished):
        yield last


def _decoded(chunks: Iterator[bytes]) -> Iterable[str]:
    first = next(chunks, b"")
    encoding = _encoding(first)
    decoder = codecs.getincrementaldecoder(encoding)(_AS_WINDOWS if encoding == "utf-8" else "replace")
    line_ends = io.IncrementalNewlineDecoder(decoder, translate=True)
    for chunk in chain([first], chunks, [b""]):
        text = line_ends.decode(chunk, final=not chunk)
        for character in _INVISIBLE:
            text = text.replace(character, "")
        yield _COLOUR.sub("", text)


def _encoding(start: bytes) -> str:
    for marks, encoding in _MARKS:
        if start.startswith(marks):
            return encoding
    even, odd = start[0:200:2], start[1:200:2]
    if odd.count(0) > len(odd) / 2 and not even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and not odd.count(0):
        return "utf-16-be"
    return "utf-8"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are read as Excel writes them on Windows."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS, _as_windows)
