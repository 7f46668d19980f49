"""Sizes for the file paths in a table, so that an ordinary sample sheet tells how large each input is."""

import posixpath
import re
from collections.abc import Iterable

import numpy as np

from ..errors import Error
from ..filesystem import filesystem_of, is_remote, locate
from ..units import counted, listed
from .frames import UserTable

_LOOKS_LIKE_A_FILE = re.compile(r"[^\s,;]*[^\s,;/]\.[A-Za-z][A-Za-z0-9]{0,7}|.*/.*")
_NAMES_AND_IDS = ("app", "app_id", "app_name", "group", "host", "machine_type", "tag", "task_type", "workflow")

Files = dict[str, float]
"""The bytes of each file that a row names, NaN if it is missing."""


def take_file_sizes(table: UserTable, folder: str) -> tuple[list[Files] | None, list[str]]:
    """Removes the columns of paths. Returns each row's files, if the table names any, and notes for the user.

    Relative paths are tried from `folder`, which is the table's own, and then from the working folder.
    """
    rows: list[Files] = [{} for _ in range(len(table.frame))]
    notes = []
    for name in list(table.frame.columns):
        paths = table.frame[name]
        distinct = sorted(set(paths.dropna())) if paths.dtype == object and name not in _NAMES_AND_IDS else []
        if not distinct or not all(map(_LOOKS_LIKE_A_FILE.fullmatch, distinct)):
            continue
        sizes = {path: _size(path, folder) for path in distinct}
        missing = [path for path, size in sizes.items() if np.isnan(size)]
        if missing and (len(missing) < len(distinct) or "/" in missing[0] or re.search("file|path|fast|read", name)):
            notes.append(f"{table.origin}: {counted(len(missing), 'file')} in {name} not found: {listed(missing, 3)}")
        if len(missing) < len(distinct):
            for files, path in zip(rows, paths, strict=True):
                files.update({path: sizes[path]} if path in sizes else {})
            del table.frame[name]
    return (rows if any(rows) else None), notes


def total_bytes(rows: Iterable[Files]) -> float:
    """A file counts once, however many rows name it. The total is unknown if one is missing."""
    sizes = {path: size for files in rows for path, size in files.items()}
    return sum(sizes.values()) if sizes else np.nan


def _size(path: str, folder: str) -> float:
    beside = [] if is_remote(path) or path.startswith(("/", "~")) else [posixpath.join(folder, path)]
    for candidate in map(locate, [*beside, path]):
        try:
            if filesystem_of(candidate).kind(candidate):
                return float(sum(entry.size_bytes for entry in filesystem_of(candidate).walk(candidate)))
        except (OSError, ValueError, Error):
            continue
    return np.nan
