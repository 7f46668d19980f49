"""Zip archives, read in place: no member is ever written out under its own name."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import ParseError
from .files import LogFile

ARCHIVE = "archive"


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


@contextmanager
def members(file: LogFile) -> Iterator[list[LogFile]]:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = {f"{file.path}!/{entry.filename}": entry for entry in archive.infolist() if not entry.is_dir()}
            yield [
                LogFile(path, entry.file_size, file.modified_ns, lambda path: archive.open(entries[path]))
                for path, entry in entries.items()
            ]
    except zipfile.BadZipFile as error:
        raise ParseError(f"a damaged zip archive ({error})") from error
