"""How much data an application was given, as opposed to how many bytes its tasks read.

Tasks count a cached block each time they read it and a file each time they scan it, and skip the columns they do not
need. The size that a user knows beforehand is that of the files, each counted once.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .events import Plan, QueryMetrics, Rdd, StageInfo

_FILES_SIZE = "size of files read"
# A task reads a little past the end of its split; a stage that read far more than its query's files had another source.
_OVERREAD = 2


class _Reading(NamedTuple):
    sources: frozenset[int]
    names: frozenset[str]
    passes: int


class DataSize:
    def __init__(self) -> None:
        self._locations: dict[int, str | None] = {}
        self._scans: set[tuple[str | None, int]] = set()
        self._scanned_by_query: Counter[str | None] = Counter()
        self._readings: dict[int, _Reading | None] = {}
        self._cached_partitions: Counter[int] = Counter()

    def add_scan(self, node: Plan) -> None:
        for metric in node.metrics:
            if metric.name == _FILES_SIZE:
                self._locations[metric.accumulator_id] = node.metadata.location

    def add_metrics(self, event: QueryMetrics) -> None:
        for accumulator, size in event.updates:
            if accumulator in self._locations and size > 0:
                self._scans.add((self._locations[accumulator], size))
                self._scanned_by_query[str(event.query_id)] += size

    def add_stage(self, stage: StageInfo) -> None:
        """A stage lists the RDDs behind a cached one too, so what is cached by now tells what it really reads."""
        persisted = [rdd for rdd in stage.rdds if rdd.storage.memory or rdd.storage.disk]
        is_reread = any(self._cached_partitions[rdd.rdd_id] >= max(rdd.n_partitions, 1) for rdd in persisted)
        self._readings[stage.stage_id] = None if is_reread else _reading(stage.rdds)
        for rdd in persisted:
            is_whole = stage.n_tasks is None or stage.n_tasks >= stage.rdds[0].n_partitions
            self._cached_partitions[rdd.rdd_id] += rdd.n_partitions or 1 if is_whole else stage.n_tasks or 0

    def estimate(
        self, bytes_read: dict[int, float], query_of: Callable[[int], str | None]
    ) -> tuple[float | None, str | None]:
        """The size and where it is from. The two ways may see the same data, so the larger counts and not the sum."""
        scanned = sum(size for _, size in self._scans)
        readings = [
            (size / reading.passes, reading)
            for stage_id, size in bytes_read.items()
            if (reading := self._readings.get(stage_id))
            and size / reading.passes > _OVERREAD * self._scanned_by_query[query_of(stage_id)]
        ]
        first_reads = sum(_each_source_once(readings))
        if first_reads > scanned:
            return float(round(first_reads)), "first reads"
        return (float(scanned), "files scanned") if scanned else (None, None)


def _reading(rdds: list[Rdd]) -> _Reading | None:
    """The RDDs that have no parent, and how often the stage goes through them: twice in `a.zip(a.map(f))`."""
    if not rdds:
        return None
    if rdds[0].parent_ids is None:  # before Spark 1.4
        oldest = min(rdds, key=lambda rdd: rdd.rdd_id)
        return _Reading(frozenset([oldest.rdd_id]), frozenset([oldest.name]), 1)
    paths: Counter[int] = Counter()
    for rdd in sorted(rdds, key=lambda rdd: -rdd.rdd_id):  # an RDD is younger than its parents
        is_computed_once = rdd.storage.memory or rdd.storage.disk or not paths[rdd.rdd_id]
        paths[rdd.rdd_id] = 1 if is_computed_once else min(paths[rdd.rdd_id], len(rdds))
        for parent in rdd.parent_ids or ():
            paths[parent] += paths[rdd.rdd_id]
    if not (sources := [rdd for rdd in rdds if not rdd.parent_ids]):
        return None
    passes = min(paths[rdd.rdd_id] for rdd in sources)
    return _Reading(frozenset(rdd.rdd_id for rdd in sources), frozenset(rdd.name for rdd in sources), passes)


def _each_source_once(readings: Iterable[tuple[float, _Reading]]) -> Iterator[float]:
    """The fullest reading of each source. Two of one name and size, to the byte, are one that was opened twice."""
    seen_sources: set[int] = set()
    seen_readings: set[tuple[frozenset[str], float]] = set()
    for size, reading in sorted(readings, key=lambda pair: -pair[0]):
        if not reading.sources <= seen_sources and (reading.names, size) not in seen_readings:
            yield size
        seen_sources |= reading.sources
        seen_readings.add((reading.names, size))
