"""Running a plan on a number of cores, first come first served, as Spark does by default."""

from collections import defaultdict
from collections.abc import Callable
from heapq import heappop, heappush, heapreplace

import numpy as np

from .plan import Plan, Stage
from .trace import Cluster


def runtime_s(plan: Plan, cores: int) -> float:
    n_tasks = sum(len(stage.task_s) for stage in plan.stages)
    # Tasks of another size belong to another resource profile, which has its own executors.
    pools: dict[float, list[float]] = {}

    def run(stage: Stage, ready_s: float) -> float:
        cpus = stage.logged.task_cpus
        if cpus not in pools:
            pools[cpus] = [0.0] * min(max(plan.cluster.slots(cores, cpus), 1), n_tasks)
        if stage.shortages:
            pools[cpus] = _held_back(pools[cpus], stage, ready_s, plan.cluster, cores)
        return _run_tasks(pools[cpus], stage, ready_s)

    return max(stage_ends_s(plan, run)) + plan.closing_s


def stage_ends_s(plan: Plan, run: Callable[[Stage, float], float]) -> list[float]:
    """Calls `run` with each stage and the time at which it is ready, earliest first, to learn when it ends."""
    stages = plan.stages
    children, behind = defaultdict(list), defaultdict(list)
    for place, stage in enumerate(stages):
        behind[stage.after].append(place)
        for parent in stage.parents:
            children[parent].append(place)
    awaited, free_s = [len(stage.parents) + 1 for stage in stages], [0.0] * len(stages)
    ready: list[tuple[float, int, int]] = []

    def release(places: list[int], at_s: float) -> None:
        for place in places:
            awaited[place] -= 1
            free_s[place] = max(free_s[place], at_s)
            if not awaited[place]:
                heappush(ready, (free_s[place] + stages[place].delay_s, stages[place].logged.stage_id, place))

    ends_s: dict[int, float] = {}
    n_ended, all_ended_s = 0, 0.0
    release(behind[0], 0.0)
    while ready:
        ready_s, _, place = heappop(ready)
        ends_s[place] = run(stages[place], ready_s)
        release(children[place], ends_s[place])
        while n_ended in ends_s:
            n_ended, all_ended_s = n_ended + 1, max(all_ended_s, ends_s[n_ended])
            release(behind[n_ended], all_ended_s)
    return [ends_s[place] for place in range(len(stages))]


def _run_tasks(free_s: list[float], stage: Stage, ready_s: float) -> float:
    """`free_s` is a heap of the times at which the slots come free."""
    task_s = stage.task_s.copy()
    task_s[: len(free_s)] += stage.warm_up_s
    last_s = ready_s
    for seconds in task_s.tolist():  # millions of turns, hence no calls to max()
        start_s = free_s[0]
        end_s = (start_s if start_s > ready_s else ready_s) + seconds
        heapreplace(free_s, end_s)
        if end_s > last_s:
            last_s = end_s
    return last_s


def _held_back(free_s: list[float], stage: Stage, ready_s: float, cluster: Cluster, cores: int) -> list[float]:
    """Slots come as late as their executors did. A fixed cluster starts them all at once, so the same share is late;
    dynamic allocation adds them at its own pace, whatever the cap."""
    absent_s = np.zeros(len(free_s))
    for held, seconds in stage.shortages:
        present = held if cluster.dynamic else np.ceil(held * cores / cluster.cores)
        absent_s[cluster.slots(present, stage.logged.task_cpus) :] += seconds
    later_s: list[float] = np.maximum(np.sort(free_s), ready_s + absent_s).tolist()
    return later_s  # sorted, and so a heap
