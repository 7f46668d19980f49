"""The cores that an application held, replayed from the comings and goings of its executors."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from .events import ExecutorAdded, ExecutorRemoved

ExecutorEvent = ExecutorAdded | ExecutorRemoved


def core_columns(
    events: Sequence[ExecutorEvent], *, is_local: bool, start: int | None, end: int | None
) -> dict[str, Any]:
    """The driver's cores count in local mode only. Without any executor the columns stay unknown."""
    held: dict[str, int] = {}
    steps: list[tuple[int | None, int]] = []
    sizes: set[int] = set()
    cores = most_executors = 0
    for event in events:
        if event.executor_id == "driver" and not is_local:
            continue
        cores -= held.pop(event.executor_id, 0)
        if isinstance(event, ExecutorAdded):
            held[event.executor_id] = event.info.cores
            cores += event.info.cores
            sizes.add(event.info.cores)
        steps.append((event.time, cores))
        most_executors = max(most_executors, len(held))
    if not any(sizes):
        return {}
    columns = {
        "cores": max(cores for _, cores in steps),
        "executors": most_executors,
        "executor_cores": sizes.pop() if len(sizes) == 1 else None,
    }
    return columns if start is None else columns | _over_time(steps, start, end or start, is_local)


def _over_time(steps: list[tuple[int | None, int]], start: int, end: int, is_local: bool) -> dict[str, Any]:
    timeline, now = {0: 0}, 0
    for time, cores in steps:
        # A local driver has its cores from the start, whenever it gets round to saying so.
        now = now if is_local else max(now, (time or start) - start)
        timeline[now] = cores
    span = end - start
    moments = [min(moment, span) for moment in (*timeline, span)]
    core_ms = sum(
        cores * (until - since) for (since, until), cores in zip(pairwise(moments), timeline.values(), strict=True)
    )
    return {
        "cores_mean": core_ms / span if span > 0 else None,
        "cores_timeline_s": [moment / 1000 for moment in timeline],
        "cores_timeline": list(timeline.values()),
    }
