"""Nextflow's trace files and HTML reports."""

from collections.abc import Sequence

from ...files import LogFile
from ...system import Bundle, System, bundled_by
from .report import is_report
from .runs import REPORT, TRACE, read
from .trace import is_trace


def _recognise(file: LogFile, head: bytes) -> str | None:
    return REPORT if is_report(head) else TRACE if is_trace(head) else None


def _bundle(files: Sequence[LogFile]) -> list[Bundle]:
    """Names do not tell which report belongs to which trace, so a folder with a report is read as one."""
    with_report = {file.folder for file in files if file.kind == REPORT}
    return bundled_by(files, lambda file: file.folder if file.folder in with_report else file.path)


SYSTEM = System(
    name="nextflow", looks_for="Nextflow traces and reports", recognise=_recognise, bundle=_bundle, read=read
)
