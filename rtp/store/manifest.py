"""The one file that says which Parquet files make up a store. Replacing it is the commit."""

import msgspec

from ..errors import Error
from ..filesystem import filesystem_of, shown

FORMAT_VERSION = 1
MANIFEST = "_rtp_store.json"


class Part(msgspec.Struct, frozen=True):
    """The files of this name, one in each table of a family."""

    name: str
    size_bytes: int
    rows: tuple[int, ...]
    """In each of those tables."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    written_by: str
    """The release of rtp. A later one reads the logs again, since its parsers may find more."""
    parts: dict[str, list[Part]] = {}


class _Versioned(msgspec.Struct):
    format_version: int


def is_store(path: str) -> bool:
    return filesystem_of(path).kind(f"{path}/{MANIFEST}") == "file"


def read_manifest(store: str) -> Manifest:
    with filesystem_of(store).open(f"{store}/{MANIFEST}") as file:
        content = file.read()
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise Error(f"{shown(store)}: the store's format ({version}) is newer than this rtp; upgrade rtp")
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise damaged(store, f"{MANIFEST}: {error}") from error


def write_manifest(store: str, manifest: Manifest) -> None:
    filesystem_of(store).replace(f"{store}/{MANIFEST}", msgspec.json.format(msgspec.json.encode(manifest)))


def damaged(store: str, cause: str) -> Error:
    return Error(f"{shown(store)}: the store is damaged ({cause}); restore it, or extract the logs into a new folder")
