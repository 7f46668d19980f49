"""Every file is opened through here, so a path may be local or a URI."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlparse

from .base import FileSystem
from .local import LocalFileSystem

PathLike = str | os.PathLike[str]

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def locate(path: PathLike) -> str:
    """One spelling for each place: an absolute path with forward slashes, or a remote URI."""
    text = os.fspath(path)
    if text.startswith("file://"):
        text = unquote(urlparse(text).path)
    if _URI.match(text):
        return text.rstrip("/")
    return Path(os.path.abspath(Path(text).expanduser())).as_posix()  # noqa: PTH100 - resolve() would follow links


def located(source: PathLike | Iterable[PathLike]) -> list[str]:
    return [locate(path) for path in ([source] if isinstance(source, str | os.PathLike) else source)]


def is_remote(path: str) -> bool:
    return bool(_URI.match(path))


def filesystem_of(path: str) -> FileSystem:
    if not is_remote(path):
        return LocalFileSystem()
    from .remote import RemoteFileSystem

    return RemoteFileSystem(path)


def shown(path: str) -> str:
    """The path as the user would type it here."""
    return path.removeprefix(f"{Path.cwd().as_posix()}/")
