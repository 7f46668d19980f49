"""One attempt per job, from its benchmark, its metadata or both."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...files import fingerprint
from ..fields import amount, count, seconds_between
from ..records import WorkflowRun, WorkflowTask
from ..runs import tasks_then_run
from .benchmarks import Benchmark
from .folders import folder_among
from .matching import match, rules_of_plain
from .metadata import Job
from .paths import wildcards_of

NAME = "snakemake"

_PLAIN = "Rule names and wildcards were read off file paths: --benchmark-extended records them, and input sizes."
_NO_METADATA = "Dependencies between jobs are unknown: extract the .snakemake folder together with the benchmarks."
_NO_BENCHMARK = "Some runtimes come from metadata and may include waiting: give every rule a `benchmark:` file."


def tasks_and_run(benchmarks: list[Benchmark], jobs: list[Job], root: str) -> Iterator[WorkflowTask | WorkflowRun]:
    """A database may serve several working directories. The benchmarks belong to the one that it lies in."""
    namespaces = defaultdict(list)
    for job in jobs:
        namespaces[job.namespace].append(job)
    own = next(iter(namespaces)) if len(namespaces) == 1 else f"{root}/.snakemake"
    yield from _Directory(benchmarks, namespaces.pop(own, []), root).records()
    for others in namespaces.values():
        yield from _Directory([], others, root).records()


class _Directory:
    """All that one working directory records. Its logs name no pipeline, and do not tell its runs apart."""

    def __init__(self, benchmarks: list[Benchmark], jobs: list[Job], root: str) -> None:
        self._benchmarks, self._jobs, self._root = benchmarks, jobs, root
        self._producers = {posixpath.normpath(path): job for job in jobs for path in job.outputs}
        self._run_id = _run_id(benchmarks, jobs)
        self._seen: Counter[object] = Counter()

    def records(self) -> Iterator[WorkflowTask | WorkflowRun]:
        tasks = {task.attempt_id: task for rule, found in self._by_rule().items() for task in self._tasks(rule, *found)}
        lacks = {
            _PLAIN: any(benchmark.rule is None for benchmark in self._benchmarks),
            _NO_METADATA: not self._jobs,
            _NO_BENCHMARK: any(task.runtime_doubtful for task in tasks.values()),
        }
        hints = [hint for hint, applies in lacks.items() if applies]
        run = WorkflowRun(run_id=self._run_id, source=self._root, system=NAME, hints=hints)
        return tasks_then_run(tasks.values(), run)

    def _by_rule(self) -> dict[str, tuple[list[Benchmark], list[Job]]]:
        by_rule: dict[str, tuple[list[Benchmark], list[Job]]] = defaultdict(lambda: ([], []))
        for job in self._jobs:
            by_rule[job.rule][1].append(job)
        plain = rules_of_plain([benchmark for benchmark in self._benchmarks if not benchmark.rule], by_rule)
        for benchmark in self._benchmarks:
            by_rule[benchmark.rule or plain[benchmark] or posixpath.basename(self._root)][0].append(benchmark)
        return by_rule

    def _tasks(self, rule: str, benchmarks: list[Benchmark], jobs: list[Job]) -> Iterator[WorkflowTask]:
        pairs = match(benchmarks, jobs, rule) if benchmarks else {}
        from_paths = wildcards_of([benchmark.path for benchmark in benchmarks], rule)
        for benchmark, guessed in zip(benchmarks, from_paths, strict=True):
            wildcards = benchmark.wildcards or ({} if benchmark.rule else guessed)
            yield from self._measured(self._planned(rule, wildcards, pairs.get(benchmark)), benchmark)
        if len(pairs) == len(benchmarks):  # else a job that is left may be the one that an unpaired benchmark measured
            paired = set(pairs.values())
            for job, guessed in zip(jobs, wildcards_of([job.outputs[0] for job in jobs], rule), strict=True):
                if job not in paired:
                    yield _unmeasured(self._planned(rule, guessed, job), job)

    def _planned(self, rule: str, wildcards: dict[str, str], job: Job | None) -> WorkflowTask:
        task = WorkflowTask(
            attempt_id="",
            run_id=self._run_id,
            system=NAME,
            task_type=rule,
            tag=_tag(wildcards),
            parameters=wildcards,
            status="succeeded",
        )
        if job:
            task.name, task.ended_at = job.outputs[0], job.ended_at
            task.input_paths, task.input_files = job.inputs, len(job.inputs)
            task.parents = self._parents(job)
        return task

    def _parents(self, job: Job) -> list[str]:
        """An input may also lie inside another job's `directory()` output."""
        outputs = (folder_among(posixpath.normpath(path), self._producers) for path in job.inputs)
        return sorted({self._producers[output].outputs[0] for output in outputs if output} - {job.outputs[0]})

    def _measured(self, task: WorkflowTask, benchmark: Benchmark) -> Iterator[WorkflowTask]:
        """One attempt for each repeat. Metadata tells only when the last one ended."""
        resources = benchmark.resources
        task.name = task.name or _name(benchmark)
        task.parameters = benchmark.params | task.parameters
        task.cpus, task.input_bytes = benchmark.threads, benchmark.input_bytes
        task.memory_bytes = count(resources.get("mem_mb"), 10**6) or count(resources.get("mem_mib"), 2**20)
        task.time_limit_s = amount(resources.get("runtime"), 60)
        task.queue = str(resources.get("slurm_partition", "")) or None
        if benchmark.inputs is not None:
            task.input_paths, task.input_files = benchmark.inputs, len(benchmark.inputs)
        for index, repeat in enumerate(benchmark.repeats):
            ended_at = task.ended_at if index == len(benchmark.repeats) - 1 else None
            yield replace(
                task,
                attempt_id=self._attempt_id(benchmark, index),
                started_at=ended_at - round(repeat.runtime_s * 1000) if ended_at else None,
                ended_at=ended_at,
                runtime_s=repeat.runtime_s,
                cpu_s=repeat.cpu_s,
                peak_memory_bytes=repeat.peak_memory_bytes,
                read_bytes=repeat.read_bytes,
                written_bytes=repeat.written_bytes,
            )

    def _attempt_id(self, benchmark: Benchmark, index: int) -> str:
        """Benchmarks have no dates or ids, so the measurement is the identity, with or without the metadata."""
        repeat = benchmark.repeats[index]
        measured = (index, repeat.runtime_s, repeat.peak_memory_bytes, repeat.read_bytes, repeat.written_bytes)
        if benchmark.rule:
            return fingerprint(NAME, _name(benchmark), measured)
        identity = (posixpath.basename(benchmark.path), measured)
        self._seen[identity] += 1
        return fingerprint(NAME, identity, self._seen[identity])


def _unmeasured(task: WorkflowTask, job: Job) -> WorkflowTask:
    task.attempt_id = fingerprint(NAME, job.rule, job.outputs[0], job.started_at or job.ended_at)
    task.status = "succeeded" if job.finished else "running"
    task.started_at, task.runtime_s = job.started_at, seconds_between(job.started_at, job.ended_at)
    task.runtime_doubtful = True
    if job.numeric_params:
        task.parameters["params"] = " ".join(job.numeric_params)
    return task


def _tag(wildcards: dict[str, str]) -> str | None:
    return next(iter(wildcards.values())) if len(wildcards) == 1 else wildcards.get("sample")


def _name(benchmark: Benchmark) -> str:
    wildcards = (f"{name}={value}" for name, value in sorted(benchmark.wildcards.items()))
    return " ".join((benchmark.rule, *wildcards)) if benchmark.rule else benchmark.path


def _run_id(benchmarks: Sequence[Benchmark], jobs: Sequence[Job]) -> str:
    """From the job that ended first, which later ones leave unchanged. Benchmarks alone have no order but by name."""
    if jobs:
        return fingerprint(NAME, min((job.ended_at is None, job.ended_at or 0, job.outputs[0]) for job in jobs))
    return fingerprint(NAME, min(((_name(first), first.repeats[0].runtime_s) for first in benchmarks), default=None))
