"""Slurm's accounting records, as sacct prints them."""

from collections.abc import Iterable, Iterator

from ...errors import ParseError
from ...files import LogFile
from ...schema import Record
from ...sources import Source
from ...system import Bundle, System
from .document import is_document, jobs_in_document
from .jobs import COMMAND, Job, records_of
from .text import is_headerless, is_table, jobs_in_table, open_table


def _recognise(file: LogFile, head: bytes) -> str | None:
    if is_document(head):
        return "sacct_json"
    return "sacct" if is_table(head) else "sacct_no_header" if is_headerless(head) else None


def _read(bundle: Bundle) -> Iterator[Record]:
    (file,) = bundle
    if file.kind == "sacct_no_header":
        raise ParseError(f"sacct output without a header does not say what its columns are. Run: {COMMAND}")
    table = open_table(file) if file.kind == "sacct" else None
    jobs: Iterable[Job] = jobs_in_table(table) if table else jobs_in_document(file)
    is_empty = True
    for record in records_of(jobs, file.path):
        is_empty = False
        yield record
    remark = table.remark if table else None
    if is_empty:
        yield Source(path=file.path, outcome="skipped", reason=remark or "it lists no job that started")
    elif remark:
        yield Source(path=file.path, outcome="parsed", reason=remark)


SYSTEM = System(name="slurm", looks_for="Slurm's sacct output (text or JSON)", recognise=_recognise, read=_read)
