"""Finding the files that may be logs."""

import posixpath
from collections.abc import Sequence
from functools import partial
from typing import IO

from rtp_parsers.files import LogFile

from ..errors import Error
from ..filesystem import filesystem_of, shown
from ..filesystem.base import Entry, failing_as
from .manifest import MANIFEST


def find_files(roots: Sequence[str]) -> list[LogFile]:
    """Every file under the roots, once, except those of stores."""
    if not roots:
        raise Error("no logs were given; name at least one file or folder")
    entries: dict[str, Entry] = {}
    for root in roots:
        with failing_as(f"{shown(root)}: cannot be read"):
            if not filesystem_of(root).kind(root):
                raise Error(f"{shown(root)}: no such file or folder")
            entries.update((entry.path, entry) for entry in filesystem_of(root).walk(root))
    stores = tuple(f"{posixpath.dirname(path)}/" for path in entries if path.endswith(f"/{MANIFEST}"))
    return [as_log_file(entry) for path, entry in entries.items() if not path.startswith(stores)]


def as_log_file(entry: Entry) -> LogFile:
    opener = partial(_refuse, entry.problem) if entry.problem else _open
    return LogFile(entry.path, entry.size_bytes, entry.modified_ns, opener)


def _open(path: str) -> IO[bytes]:
    return filesystem_of(path).open(path)


def _refuse(problem: str, path: str) -> IO[bytes]:
    raise OSError(problem)
