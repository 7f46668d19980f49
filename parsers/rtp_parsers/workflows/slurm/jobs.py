"""From a job, in whichever form sacct printed it, to a task."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ...files import fingerprint
from ...tabular.dates import within_quarter_hour
from ..fields import seconds_between
from ..records import WorkflowRun, WorkflowTask
from ..runs import tasks_then_run
from ..timeouts import hit_time_limit
from .names import UNNAMED, kind_of

COMMAND = (
    "sacct -P -D -S now-90days -o JobID,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,ReqCPUS,ReqMem,NNodes,"
    "AllocTRES,TotalCPU,MaxRSS,Partition,NodeList,User,JobName,Comment > jobs.txt"
)

STATUSES = {
    "COMPLETED": "succeeded",
    **dict.fromkeys(("FAILED", "OUT_OF_MEMORY", "BOOT_FAIL", "LAUNCH_FAILED", "SPECIAL_EXIT"), "failed"),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), "timeout"),
    **dict.fromkeys(("PREEMPTED", "NODE_FAIL", "REQUEUED", "RESIZING"), "evicted"),
    **dict.fromkeys(("CANCELLED", "REVOKED"), "cancelled"),
    **dict.fromkeys(("RUNNING", "SUSPENDED", "COMPLETING", "PENDING"), "running"),
}

_SAYS_NOTHING = frozenset({UNNAMED, "wrap", "sbatch", "bash", "sh", "interactive", "allocation"})
_NO_SIZES = "Slurm logs no input sizes: pass a table of them by job id, sample or array index with --meta."
_NO_NAMES = "Some jobs have no telling name: use sbatch --job-name; for Snakemake, add Comment to sacct's --format."
_CUT_NAMES = "Job names were cut short, so different jobs may share a type: run sacct with -P."
_NO_LIMITS = "The export lacks the requests: add Timelimit,ReqCPUS,ReqMem to sacct's --format."
_NAME_WIDTH = 9  # what is left of a name in sacct's default width


@dataclass(slots=True, kw_only=True)
class Job:
    id: str
    """`123`, or `123_4` for an element of an array."""
    name: str
    comment: str
    state: str
    exit_code: int | None
    submitted_at: int | None
    started_at: int | None
    ended_at: int | None
    elapsed_s: float | None
    limit_s: float | None
    cpus: int | None
    memory_bytes: int | None
    n_nodes: int | None
    gpus: int | None
    nodes: str | None
    partition: str | None
    user: str | None
    cpu_s: float | None
    peak_memory_bytes: int | None = None


def records_of(jobs: Iterable[Job], source: str) -> Iterator[WorkflowTask | WorkflowRun]:
    started = filter(_has_started, jobs)
    if first := next(started, None):
        run = WorkflowRun(run_id=fingerprint("export", _identity(first)), source=source, system="slurm")
        yield from tasks_then_run(_tasks(chain([first], started), run), run)


def _has_started(job: Job) -> bool:
    """A job that was cancelled in the queue has no node, though old releases give it a start time."""
    if job.state == "PENDING" or "[" in job.id or (job.nodes or "").startswith("None"):
        return False
    return job.state not in ("CANCELLED", "DEADLINE", "REVOKED") or bool(_runtime_s(job))


def _identity(job: Job) -> str:
    """Ids are reused, also by a requeued job. Text is in local time and JSON in UTC."""
    moment = within_quarter_hour(job.submitted_at or job.started_at)
    evicted_after_s = _runtime_s(job) if STATUSES[job.state] == "evicted" else None
    return fingerprint("slurm", job.id, job.name[:_NAME_WIDTH], moment, evicted_after_s)


def _runtime_s(job: Job) -> float | None:
    return seconds_between(job.started_at, job.ended_at) if job.elapsed_s is None else job.elapsed_s


def _tasks(jobs: Iterable[Job], run: WorkflowRun) -> Iterator[WorkflowTask]:
    """Also notes in the run, in the end, what the export lacks."""
    has_vague_names = has_cut_names = has_requests = False
    for position, job in enumerate(jobs):
        task = _task(job, run.run_id, position)
        has_vague_names = has_vague_names or task.task_type in _SAYS_NOTHING
        has_cut_names = has_cut_names or job.name.endswith("+")
        has_requests = has_requests or task.time_limit_s is not None
        yield task
    hints = ((has_cut_names, _CUT_NAMES), (has_vague_names, _NO_NAMES), (not has_requests, _NO_LIMITS))
    run.hints = [*(hint for applies, hint in hints if applies), _NO_SIZES]


def _task(job: Job, run_id: str, position: int) -> WorkflowTask:
    kind, status, runtime_s = kind_of(job.name, job.comment), STATUSES[job.state], _runtime_s(job)
    if job.state == "FAILED" and job.exit_code and hit_time_limit(job.exit_code, runtime_s, job.limit_s):
        status = "timeout"
    parameters = {"nodes": job.n_nodes, "gpus": job.gpus, "user": job.user}
    is_id_cut = job.id.endswith("+")
    array_index = "" if is_id_cut else job.id.partition("_")[2]
    return WorkflowTask(
        attempt_id=fingerprint(run_id, position) if is_id_cut else _identity(job),
        run_id=run_id,
        system="slurm",
        task_type=kind.task_type,
        name=f"{job.name} ({job.id})" if job.name else job.id,
        tag=array_index if array_index and kind.tag in (None, job.name) else kind.tag,
        native_id=None if is_id_cut else job.id,
        parameters={name: str(value) for name, value in parameters.items() if value is not None},
        cpus=job.cpus or None,
        memory_bytes=job.memory_bytes or None,
        time_limit_s=job.limit_s or None,
        queue=job.partition,
        host=job.nodes if job.nodes and not {",", "[", "+"}.intersection(job.nodes) else None,
        submitted_at=job.submitted_at,
        started_at=job.started_at,
        ended_at=job.ended_at,
        status=status,
        exit_code=None if status == "running" else job.exit_code,
        runtime_s=runtime_s,
        cpu_s=job.cpu_s or None,  # sacct prints zero when it was not gathered
        peak_memory_bytes=job.peak_memory_bytes or None,
    )
