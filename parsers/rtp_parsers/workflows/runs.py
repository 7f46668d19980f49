"""A workflow run's own row, summed up from its tasks."""

from collections.abc import Iterable, Iterator

from .records import WorkflowRun, WorkflowTask


def tasks_then_run(tasks: Iterable[WorkflowTask], run: WorkflowRun) -> Iterator[WorkflowTask | WorkflowRun]:
    """Passes the tasks through, then yields the run with its count and span filled in, unless it had no task."""
    for task in tasks:
        run.n_tasks += 1
        if task.status != "cached":
            if task.started_at is not None:
                run.started_at = min(task.started_at, run.started_at or task.started_at)
            if task.ended_at is not None:
                run.ended_at = max(task.ended_at, run.ended_at or task.ended_at)
        yield task
    if run.n_tasks:
        yield run
