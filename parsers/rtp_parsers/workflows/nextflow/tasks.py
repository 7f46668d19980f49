"""From the fields of a trace row or report entry to a task."""

import re
from functools import lru_cache

from ...files import fingerprint
from ...tabular.dates import within_quarter_hour
from ..fields import amount, count, seconds_between
from ..records import WorkflowTask
from ..timeouts import hit_time_limit
from .columns import is_parameter
from .values import moment, seconds, share, size_bytes, whole

Fields = dict[str, str]

STATUSES = {
    "COMPLETED": "succeeded",
    "CACHED": "cached",
    "FAILED": "failed",
    "ABORTED": "cancelled",
    "RUNNING": "running",
    "SUBMITTED": "running",
    "NEW": "running",
}

_NO_EXIT_CODE = 2**31 - 1
_HASH_IN_WORKDIR = re.compile(r"/([0-9a-f]{2}/[0-9a-f]{6})[0-9a-f]{24}/?$")
_BEFORE_LABEL = re.compile(r"\s\(")
_SIZE_COLUMNS = ("input_bytes", "data_size")


def process_of(fields: Fields) -> str:
    return fields.get("process") or _process_and_label(fields)[0]


def _process_and_label(fields: Fields) -> tuple[str, str]:
    """A trace that passed through a web page or a spreadsheet may have other kinds of space."""
    process, *label = _BEFORE_LABEL.split(fields.get("name", ""), maxsplit=1)
    return process.rstrip(), "".join(label).removesuffix(")")


def is_usable(fields: Fields, needs_status: bool = True) -> bool:
    return bool(process_of(fields)) and (fields.get("status", "").upper() in STATUSES or not needs_status)


def is_cached(fields: Fields) -> bool:
    return fields.get("status", "").upper() == "CACHED"


def _short_hash(fields: Fields) -> str | None:
    if "hash" in fields:
        return fields["hash"]
    return found[1] if (found := _HASH_IN_WORKDIR.search(fields.get("workdir", ""))) else None


def identity(fields: Fields) -> str | None:
    """What a row, its report entry and its cached repeats agree on. Readable traces are in local time."""
    submitted, short_hash = moment(fields.get("submit")), _short_hash(fields)
    if short_hash:
        return fingerprint(process_of(fields), short_hash, within_quarter_hour(submitted))
    if "native_id" in fields or (submitted and "name" in fields):
        return fingerprint(fields.get("name") or process_of(fields), fields.get("native_id"), submitted)
    return None


def to_task(fields: Fields, run_id: str, position: int, pipeline: str | None) -> WorkflowTask:
    process, work = process_of(fields), identity(fields) or fingerprint(run_id, position)
    submitted, started, ended = _times(fields)
    runtime_s, limit_s = seconds(fields.get("realtime")), seconds(fields.get("time")) or None
    is_timed = runtime_s is not None
    if not is_timed:
        runtime_s = seconds_between(started, ended)
    exit_code = None if (code := whole(fields.get("exit"))) == _NO_EXIT_CODE else code
    status = STATUSES[fields.get("status", "COMPLETED").upper()]
    parameters = {key: fields[key] for key in _parameter_keys(tuple(fields))}
    load = share(fields.get("%cpu"))
    return WorkflowTask(
        attempt_id=fingerprint(work, "cached") if status == "cached" else work,
        run_id=run_id,
        system="nextflow",
        workflow=workflow_of(process, pipeline),
        task_type=process,
        name=fields.get("name"),
        tag=fields.get("tag") or _tag_in_name(fields),
        native_id=fields.get("native_id"),
        content_hash=work,
        attempt=count(whole(fields.get("attempt"))),
        input_bytes=_take_input_bytes(parameters),
        parameters=parameters,
        cpus=amount(whole(fields.get("cpus"))) or None,
        memory_bytes=size_bytes(fields.get("memory")) or None,
        time_limit_s=limit_s,
        queue=fields.get("queue"),
        host=fields.get("hostname"),
        machine_type=fields.get("cpu_model"),
        submitted_at=submitted,
        started_at=started,
        ended_at=ended,
        status="timeout" if status == "failed" and hit_time_limit(exit_code, runtime_s, limit_s) else status,
        exit_code=exit_code,
        runtime_s=runtime_s,
        runtime_doubtful=runtime_s is not None and not (is_timed and "status" in fields),
        cpu_s=None if load is None or runtime_s is None else load * runtime_s,
        peak_memory_bytes=size_bytes(fields.get("peak_rss")) or None,
        read_bytes=size_bytes(fields.get("rchar")),
        written_bytes=size_bytes(fields.get("wchar")),
    )


def workflow_of(process: str, pipeline: str | None) -> str | None:
    """The outermost workflow in a name such as `NFCORE_RNASEQ:RNASEQ:FASTQC` comes first, since every log has it."""
    scope, is_scoped, _ = process.partition(":")
    return scope if is_scoped and scope else pipeline


@lru_cache(maxsize=256)
def _parameter_keys(keys: tuple[str, ...]) -> list[str]:
    return list(filter(is_parameter, keys))


def _take_input_bytes(parameters: Fields) -> int | None:
    for key in _SIZE_COLUMNS:
        if (size := size_bytes(parameters.get(key))) is not None:
            del parameters[key]
            return size
    return None


def _times(fields: Fields) -> tuple[int | None, int | None, int | None]:
    """When it was submitted, started and ended. A default trace has only the first, and two durations."""
    submitted, started, ended = map(moment, map(fields.get, ("submit", "start", "complete")))
    if ended is None and submitted and (duration := seconds(fields.get("duration"))) is not None:
        ended = submitted + round(duration * 1000)
    if started is None and ended and (realtime := seconds(fields.get("realtime"))) is not None:
        started = max(ended - round(realtime * 1000), submitted or 0)
    return submitted, started, ended


def _tag_in_name(fields: Fields) -> str | None:
    """A task without a tag has its index in the brackets instead, which is never above its id."""
    label = _process_and_label(fields)[1]
    index = whole(label) if label.isdecimal() and not label.startswith("0") else None
    return None if index and index <= (whole(fields.get("task_id")) or index) else label or None
