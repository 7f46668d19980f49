"""Holding a store for writing: creating it, recovering it after a crash, and committing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq

from ..engine import Engine
from ..errors import Error
from ..filesystem import filesystem_of, shown
from ..filesystem.base import failing_as
from ..version import VERSION
from .manifest import MANIFEST, Manifest, damaged, is_store, read_manifest, write_manifest
from .merging import merge
from .parts import OWN_FILE, STAGING, Stored
from .reader import committed
from .tables import FAMILIES, RECORDS, stored_schema

_LOCK = "_rtp_store.lock"
_EMPTY = "empty.parquet"
"""Gives each table its schema, so that other tools can read a table that has no rows."""


@dataclass
class Writer:
    store: str
    manifest: Manifest

    def add(self, staged: Sequence[Stored], engine: Engine, void: Collection[str] = ()) -> None:
        """Commits the staged parts, all or nothing, without the rows of the `void` bundles."""
        parts = []
        for family in FAMILIES:
            new = [part for part in staged if part.family == family]
            parts += merge([*committed(self.store, self.manifest, family), *new], void, engine)
        for part in parts:
            for record in part.family.records if part.staged else ():
                filesystem_of(self.store).move(part.path(record), replace(part, staged=False).path(record))
        by_family = {family.name: [part.part for part in parts if part.family == family] for family in FAMILIES}
        self.manifest = Manifest(written_by=VERSION, parts=by_family)
        write_manifest(self.store, self.manifest)

    def row_counts(self) -> dict[str, int]:
        return {
            record.table: sum(part.rows[index] for part in self.manifest.parts.get(family.name, []))
            for family in FAMILIES
            for index, record in enumerate(family.records)
        }


@contextmanager
def open_writer(store: str, waiting: Callable[[], None]) -> Iterator[Writer]:
    files = filesystem_of(store)
    with failing_as(f"{shown(store)}: cannot write the store"):
        _refuse_unless_ours(store)
        files.make_folder(store)
        with files.lock(f"{store}/{_LOCK}", waiting):
            if not is_store(store):
                write_manifest(store, Manifest(written_by=VERSION))
            try:
                yield Writer(store, _recover(store))
            except BaseException:
                with suppress(OSError, Error):  # what is left now, the next writer clears
                    _recover(store)
                raise
            _recover(store)


def _refuse_unless_ours(store: str) -> None:
    files = filesystem_of(store)
    kind = files.kind(store)
    if kind == "file":
        raise Error(f"{shown(store)} is a file, and a store is a folder; choose another path")
    names = files.names(store) if kind else []
    if any(name != _LOCK and not _is_draft(name) for name in names) and not is_store(store):
        raise Error(f"{shown(store)} holds other files and is not an rtp store; choose a new or empty folder")


def _is_draft(name: str) -> bool:
    return name.startswith((f".{MANIFEST}.", f".{_EMPTY}."))


def _recover(store: str) -> Manifest:
    """Makes the folders match the manifest, removing what was never committed and what was superseded."""
    files, manifest = filesystem_of(store), read_manifest(store)
    kept: dict[str, set[str]] = {store: set(), f"{store}/{STAGING}": set()}
    for family in FAMILIES:
        for record in family.records:
            kept[f"{store}/{record.table}"] = {part.name for part in manifest.parts.get(family.name, [])}
    found = {}
    for folder, names in kept.items():
        files.make_folder(folder)
        found[folder] = set(files.names(folder))
        if missing := names - found[folder]:
            raise damaged(store, f"{folder.removeprefix(f'{store}/')}/{min(missing)} is missing")
    for folder, names in kept.items():
        for name in found[folder] - names:
            if OWN_FILE.fullmatch(name) or _is_draft(name):
                files.delete(f"{folder}/{name}")
    for record in RECORDS:
        if _EMPTY not in found[f"{store}/{record.table}"]:
            content = pa.BufferOutputStream()
            pq.ParquetWriter(content, stored_schema(record)).close()
            files.replace(f"{store}/{record.table}/{_EMPTY}", content.getvalue().to_pybytes())
    return manifest
