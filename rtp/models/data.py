"""What models learn from and are asked about, as plain numpy columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.str_]
Selection = NDArray[Any]
"""Row numbers or a boolean mask."""

Kind = Literal["spark", "task"]

CORES = "cores"
DATA_SIZE = "data_size"
BENCH_PREFIX = "bench_"
DAG_FEATURES = (
    "n_tasks",
    "stage_tasks_min",
    "stage_tasks_max",
    "stage_tasks_mean",
    "stage_tasks_std",
    "task_mean_s",
    "task_max_s",
    "shuffle_mean_s",
    "shuffle_max_s",
)


def has_fixed_role(name: str) -> bool:
    """Whether models know what this attribute means, rather than learning it."""
    return name in (CORES, DATA_SIZE) or name.startswith(BENCH_PREFIX)


@dataclass(frozen=True)
class Cases:
    """Rows of what is known before a run. Any column may be absent; a gap is NaN in numbers and "" in labels.

    Among the numbers, `cores`, `data_size` (in any unit) and `bench_*` (higher is faster) have their obvious roles.
    """

    count: int
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    labels: Mapping[str, Labels] = field(default_factory=dict)

    def number(self, name: str) -> Floats:
        return self.numbers[name] if name in self.numbers else np.full(self.count, np.nan)

    def label(self, name: str) -> Labels:
        return self.labels[name] if name in self.labels else np.full(self.count, "")

    def take(self, rows: Selection) -> "Cases":
        return Cases(
            len(np.arange(self.count)[rows]),
            {name: column[rows] for name, column in self.numbers.items()},
            {name: column[rows] for name, column in self.labels.items()},
        )

    def configurations(self) -> NDArray[np.intp]:
        """Numbers the distinct rows from 0, so that repeats can be merged or held out together."""
        numbering = np.zeros(self.count, dtype=np.intp)
        for column in (*self.numbers.values(), *self.labels.values()):
            values, codes = np.unique(column, return_inverse=True)
            numbering = np.unique(numbering * len(values) + codes, return_inverse=True)[1]
        return numbering


@dataclass(frozen=True)
class Runs:
    """The finished runs of one application or task type: at least one, with runtimes of zero or more."""

    kind: Kind
    cases: Cases
    runtime_s: Floats
    started_s: Floats
    """Epoch seconds, NaN where unknown. It orders the runs and is never an attribute."""
    dag: Mapping[str, Floats] = field(default_factory=dict)
    """Those of `DAG_FEATURES` that were measured. They are known only afterwards: estimate them, never read them."""
    workflow_run: Labels | None = None
    """Which run of its workflow each task was part of, if that is known."""

    def take(self, rows: Selection) -> "Runs":
        dag = {name: column[rows] for name, column in self.dag.items()}
        workflow_run = None if self.workflow_run is None else self.workflow_run[rows]
        return Runs(self.kind, self.cases.take(rows), self.runtime_s[rows], self.started_s[rows], dag, workflow_run)
