"""Runs from traces and reports. A report's entries are joined with the rows of its run's trace."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import ParseError
from ...files import LogFile, fingerprint
from ...schema import Record
from ...sources import Source
from ...system import Bundle
from ...tabular.dates import within_quarter_hour
from ..records import Machine, WorkflowRun, WorkflowTask
from ..runs import tasks_then_run
from .report import read_report
from .tasks import Fields, identity, is_cached, process_of, to_task, workflow_of
from .trace import Trace
from .values import moment, seconds

TRACE, REPORT = "trace", "report"

_NO_SIZES = "Nextflow logs no input sizes: set `tag` to the sample, and pass a sample sheet of file paths with --meta."
_NO_REQUESTS = "The trace lacks the requests: add `cpus,memory,time,attempt` to trace.fields, or use -with-report."
_NO_STATUS = "The trace does not say which tasks failed: add `status,exit` to trace.fields."
_NO_TASKS = "the report lists no tasks (Nextflow leaves them out beyond report.maxTasks, 10,000): use -with-trace"


_Key = tuple[str, bool, str | None]
_Entries = dict[_Key, Fields]


class _Opened(NamedTuple):
    trace: Trace
    first: Fields


def read(bundle: Bundle) -> Iterator[Record]:
    traces: list[_Opened] = []
    for file in bundle:
        if file.kind == TRACE:
            yield from _open(file, traces)
    pipelines: dict[str, set[str | None]] = {}
    for file in bundle:
        if file.kind == REPORT:
            yield from _read_with_traces(file, traces, pipelines)
    for trace, first in traces:
        # Other runs in this folder had the same process, so it is their pipeline.
        names = pipelines.get(process_of(first), set())
        yield from _run(trace, first, trace.file.path, next(iter(names)) if len(names) == 1 else None)
        yield Source(path=trace.file.path, outcome="parsed", reason=trace.remark)


def _open(file: LogFile, traces: list[_Opened]) -> Iterator[Source]:
    try:
        trace = Trace(file)
        if first := _first_executed(trace):
            traces.append(_Opened(trace, first))
        else:
            yield Source(path=file.path, outcome="skipped", reason=trace.remark or "the trace holds no task")
    except (ParseError, OSError) as error:
        yield Source(path=file.path, outcome="failed", reason=str(error))


def _read_with_traces(file: LogFile, traces: list[_Opened], pipelines: dict[str, set[str | None]]) -> Iterator[Record]:
    """Reads a report together with its trace, which it takes out of `traces`."""
    try:
        report = read_report(file)
    except (ParseError, OSError) as error:
        yield Source(path=file.path, outcome="failed", reason=str(error))
        return
    for process in report.processes.union(map(process_of, report.tasks)):
        pipelines.setdefault(process, set()).add(report.pipeline)
    first = _first_executed(report.tasks)
    if first is None:
        yield Source(path=file.path, outcome="skipped", reason=_NO_TASKS)
    elif found := _trace_of(report.tasks, traces):
        traces.remove(found[0])
        trace, first = found[0]
        yield from _run(_joined(trace, found[1], _join_column(first)), first, trace.file.path, report.pipeline)
        yield Source(path=trace.file.path, outcome="parsed", reason=trace.remark)
    else:
        yield from _run(report.tasks, first, file.path, report.pipeline)


def _first_executed(rows: Iterable[Fields]) -> Fields | None:
    """The row that identifies a run. Resumed runs all begin with the same cached ones."""
    first = None
    for fields in rows:
        if not is_cached(fields):
            return fields
        first = first or fields
    return first


def _trace_of(tasks: list[Fields], traces: list[_Opened]) -> tuple[_Opened, _Entries] | None:
    """The trace of the same run as a report's tasks, and those tasks by what joins them to its rows."""
    indexes: dict[str, _Entries] = {}
    for opened in traces:
        column = _join_column(opened.first)
        if column not in indexes:
            indexes[column] = {_join_key(fields, column): fields for fields in tasks}
        entry = indexes[column].get(_join_key(opened.first, column))
        if entry and _agree(opened.first, entry):
            return opened, indexes[column]
    return None


def _join_column(row: Fields) -> str:
    return next((column for column in ("hash", "workdir", "native_id", "task_id") if column in row), "name")


def _join_key(fields: Fields, column: str) -> _Key:
    return process_of(fields), is_cached(fields), fields.get(column)


def _agree(row: Fields, entry: Fields) -> bool:
    """Ids and names recur in other runs, but not with the same times. A readable trace rounds to seconds."""
    runtimes = [seconds(fields.get("realtime")) or 0 for fields in (row, entry)]
    submitted = {within_quarter_hour(moment(fields.get("submit"))) for fields in (row, entry)}
    return abs(runtimes[0] - runtimes[1]) <= 1 and len(submitted - {None}) <= 1


def _joined(trace: Trace, entries: _Entries, column: str) -> Iterator[Fields]:
    """The report's values win: they are exact, and their times are UTC."""
    joined = set()
    for fields in trace:
        entry = entries.get(key := _join_key(fields, column))
        if entry and _agree(fields, entry):
            joined.add(key)
            fields |= entry
        yield fields
    yield from (entry for key, entry in entries.items() if key not in joined)


def _run(rows: Iterable[Fields], first: Fields, source: str, pipeline: str | None) -> Iterator[Record]:
    run = WorkflowRun(
        run_id=fingerprint("nextflow", identity(first) or sorted(first.items()), is_cached(first)),
        source=source,
        system="nextflow",
        workflow=workflow_of(process_of(first), pipeline),
    )
    machines: dict[str, Machine] = {}
    yield from tasks_then_run(_tasks(rows, run, pipeline, machines), run)
    yield from machines.values()


def _tasks(
    rows: Iterable[Fields], run: WorkflowRun, pipeline: str | None, machines: dict[str, Machine]
) -> Iterator[WorkflowTask]:
    """Also notes the machines, and in the end what the run's logs lack."""
    has_sizes = has_requests = has_status = False
    for position, fields in enumerate(rows):
        task = to_task(fields, run.run_id, position, pipeline)
        has_sizes = has_sizes or task.input_bytes is not None or bool(task.parameters)
        has_requests = has_requests or task.cpus is not None
        has_status = has_status or "status" in fields
        if task.host and task.machine_type and task.host not in machines:
            machines[task.host] = Machine(host=task.host, cpu_model=task.machine_type)
        yield task
    hints = ((has_status, _NO_STATUS), (has_sizes, _NO_SIZES), (has_requests, _NO_REQUESTS))
    run.hints = [hint for is_present, hint in hints if not is_present]
