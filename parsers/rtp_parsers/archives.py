"""Zip archives, read in place: no member is ever written out under its own name."""

import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from .errors import ParseError
from .files import LogFile
from .limits import MAX_ARCHIVE_MEMBERS, MAX_INNER_ARCHIVE_BYTES, MIB
from .streams import PIECE_BYTES, Pieces, stream_of

ARCHIVE, ZIP = "archive", "zip"

_MAGICS = {
    ZIP: re.compile(rb"PK\x03\x04"),
    "tar": re.compile(rb".{257}ustar(?:\x00|  \x00)", re.DOTALL),
    "bzip2": re.compile(rb"BZh[1-9]1AY&SY"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "7z": re.compile(rb"7z\xbc\xaf\x27\x1c"),
}
_ENCRYPTED = 0x41
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, OverflowError, ValueError)


@dataclass
class _Allowance:
    """Shared by an archive and all those inside it, so that nesting cannot multiply the work."""

    members: int
    inner_bytes: int

    def spend(self, *, members: int = 0, inner_bytes: int = 0) -> None:
        self.members -= members
        self.inner_bytes -= inner_bytes
        if self.members < 0:
            raise ParseError(f"the archive has more than the limit of {MAX_ARCHIVE_MEMBERS:,} files; unpack it first")
        if self.inner_bytes < 0:
            limit = MAX_INNER_ARCHIVE_BYTES // MIB
            raise ParseError(f"the archives inside it are larger than the limit of {limit:,} MiB; unpack it first")


@dataclass
class _MemberOpener:
    archive: zipfile.ZipFile
    entries: dict[str, zipfile.ZipInfo]
    allowance: _Allowance

    def __call__(self, path: str) -> IO[bytes]:
        entry = self.entries[path]
        if entry.flag_bits & _ENCRYPTED:
            raise ParseError("it is encrypted; unpack the archive first")
        # zipfile expands the other methods without a bound on memory.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ParseError("it is compressed by a method other than deflate; unpack the archive first")
        return stream_of(self._pieces(entry))

    def _pieces(self, entry: zipfile.ZipInfo) -> Pieces:
        with _damage_reported(), self.archive.open(entry) as member:
            while piece := member.read(PIECE_BYTES):
                yield piece


def archive_kind(head: bytes) -> str | None:
    """Only zips are read. The others are recognised so that the user can be told to unpack them."""
    return next((kind for kind, magic in _MAGICS.items() if magic.match(head)), None)


@contextmanager
def members(file: LogFile) -> Iterator[list[LogFile]]:
    if isinstance(file.opener, _MemberOpener):
        allowance = file.opener.allowance
    else:
        allowance = _Allowance(MAX_ARCHIVE_MEMBERS, MAX_INNER_ARCHIVE_BYTES)
    with _seekable(file, allowance) as stream:
        with _damage_reported():
            archive = zipfile.ZipFile(stream)
        listed = archive.infolist()
        allowance.spend(members=len(listed))
        if sum(entry.compress_size for entry in listed) > stream.seek(0, 2):
            raise ParseError("a damaged zip archive (its members overlap); download it again")
        named = ((f"{file.path}!/" + entry.filename.replace("\\", "/"), entry) for entry in listed)
        entries = {path: entry for path, entry in named if not path.endswith("/")}
        opener = _MemberOpener(archive, entries, allowance)
        yield [LogFile(path, entry.file_size, file.modified_ns, opener) for path, entry in entries.items()]


@contextmanager
def _seekable(file: LogFile, allowance: _Allowance) -> Iterator[IO[bytes]]:
    """A zip's index is at its end, so one that is itself compressed goes through a nameless temporary file."""
    with file.open() as stream:
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            while piece := stream.read(PIECE_BYTES):
                allowance.spend(inner_bytes=len(piece))
                copy.write(piece)
            yield copy


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ParseError(f"a damaged zip archive ({str(error) or 'it ends early'}); download it again") from error
