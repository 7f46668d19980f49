"""The jobs and SQL queries of one application, and how they ended."""

from dataclasses import dataclass

from .events import JobEnd, JobStart, QueryEnd, QueryStart


@dataclass(slots=True)
class _Job:
    start: int | None = None
    end: int | None = None
    query_id: str | None = None
    has_started: bool = False
    outcome: str | None = None


class Jobs:
    def __init__(self) -> None:
        self.n_started = 0
        self.of_stage: dict[int, list[int]] = {}
        self._jobs: dict[int, _Job] = {}
        self._open_queries: set[int] = set()
        self._succeeded_queries: set[str] = set()

    def start(self, event: JobStart) -> None:
        job = self._jobs.setdefault(event.job_id, _Job())
        job.start, job.query_id, job.has_started = event.time, event.properties.query_id, True
        self.n_started += 1
        for stage_id in event.stage_ids:
            self.of_stage.setdefault(stage_id, []).append(event.job_id)

    def end(self, event: JobEnd) -> None:
        job = self._jobs.setdefault(event.job_id, _Job())
        message = (event.result.failure.message or "").lower()
        job.end = event.time
        if event.result.result == "JobSucceeded" or ("cancelled" in message and "adaptive query" in message):
            job.outcome = "succeeded"
        else:
            job.outcome = "cancelled" if "cancelled" in message else "failed"

    def start_query(self, event: QueryStart) -> None:
        self._open_queries.add(event.query_id)

    def end_query(self, event: QueryEnd) -> None:
        self._open_queries.discard(event.query_id)
        if event.error == "":  # older versions log no outcome
            self._succeeded_queries.add(str(event.query_id))

    def query_of(self, stage_id: int) -> str | None:
        job_ids = self.of_stage.get(stage_id)
        return self._jobs[job_ids[0]].query_id if job_ids else None

    @property
    def n_failed(self) -> int:
        return sum(
            job.outcome == "failed" or (job.outcome == "cancelled" and not self._was_spare(job))
            for job in self._jobs.values()
        )

    @property
    def all_ended(self) -> bool:
        return all(job.outcome or self._was_spare(job) for job in self._jobs.values())

    @property
    def lack_events(self) -> bool:
        return not all(job.has_started for job in self._jobs.values())

    @property
    def has_open_query(self) -> bool:
        return bool(self._open_queries)

    def busy_s(self, cut_at: int | None) -> float | None:
        """Jobs overlap, so this is the length of the union of their spans. Open ones ran until the log was cut."""
        spans = sorted((job.start, end) for job in self._jobs.values() if job.start and (end := job.end or cut_at))
        busy = reached = 0
        for start, end in spans:
            busy += max(0, end - max(start, reached))
            reached = max(reached, end)
        return busy / 1000 if spans else None

    def _was_spare(self, job: _Job) -> bool:
        """Adaptive execution abandons jobs that a query turns out not to need."""
        return job.query_id in self._succeeded_queries
