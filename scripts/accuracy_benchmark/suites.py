"""The suites: how each public data set is split, and how its predictions are scored."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rtp.evaluation.scores import mape, rae

from . import kmeans

Split = tuple[pd.DataFrame, pd.DataFrame]
TaskMask = Callable[[pd.DataFrame, pd.DataFrame], "pd.Series[bool]"]
"""Given a workflow's tasks and those of one type, which of the latter are for testing."""

# C3O's own selection for each job: its rows, its size column and its further attributes
C3O = {
    "sort": ("machine_type == 'c4.2xlarge' and line_length == 100", "data_size_MB", []),
    "grep": ("machine_type == 'm4.2xlarge'", "data_size_MB", ["p_occurrence"]),
    "kmeans": ("machine_type == 'r4.2xlarge' and instance_count > 2", "observations", ["features", "k"]),
}
LOTARU_COLUMNS = {
    "input_bytes": "packed_input_bytes",
    "input_bytes_uncompressed": "input_bytes",
    "run_input_bytes": "run_input_bytes",
    "cpu_score": "bench_cpu",
    "io_score": "bench_io",
}
UNSCORED_MACHINE = "wallyRedCpu"
SPLITTING_COLUMNS = ["workflow", "split", "run", "input_id", "role", "host"]
"""They divide the rows, and no model sees them."""


def paper(folder: Path) -> Iterator[Split]:
    runs = kmeans.read(folder)[["cores", "data_size", "runtime_s"]]
    seen = runs["cores"].isin(kmeans.TRAINING_CORES)
    for number, (train_sizes, test_size) in enumerate(kmeans.CONFIGURATIONS, 1):
        runs = runs.assign(app=f"configuration-{number}")
        yield runs[seen & runs["data_size"].isin(train_sizes)], runs[~seen & (runs["data_size"] == test_size)]


def c3o(test_masks: Callable[[pd.DataFrame], Iterable[np.ndarray]], folder: Path) -> Iterator[Split]:
    for path in sorted(folder.glob("runs/c3o_*.tsv")):
        job = path.stem.removeprefix("c3o_")
        rows, size, others = C3O[job]
        raw = pd.read_csv(path, sep="\t").query(rows)
        raw = raw.rename(columns={"slots": "cores", size: "data_size", "gross_runtime": "runtime_s"})
        runs = raw.groupby(["cores", "data_size", *others], as_index=False)["runtime_s"].median().assign(app=job)
        for test in test_masks(runs):
            yield runs[~test], runs[test]


def three_runs(folder: Path) -> Iterator[Split]:
    for path in sorted(folder.glob("runs/bell_*.csv")):
        raw = pd.read_csv(path)
        runs = pd.DataFrame({"app": path.stem, "cores": raw["Nodes"], "runtime_s": raw["Runtime"] / 1000})
        for seed in range(5):
            seen = runs["cores"].isin(np.random.default_rng(seed).choice(np.unique(runs["cores"]), 3, replace=False))
            yield runs[seen].groupby("cores").sample(1, random_state=seed), runs[~seen]


def by_task_type(source: str, test_masks: list[TaskMask], folder: Path) -> Iterator[Split]:
    """Splits the types that have at least 50 rows, using at most 500 rows of each."""
    for table in _task_tables(folder, source):
        for test_mask in test_masks:
            for _, tasks in table.groupby("task_type"):
                tasks = tasks.loc[sorted(sorted(tasks.index, key=lambda row: _stable_hash("cap", row))[:500])]
                test = np.asarray(test_mask(table, tasks))
                if len(tasks) >= 50 and test.sum() >= 5 and (~test).sum() >= 20:
                    yield tasks[~test], tasks[test]


def cold_start(folder: Path) -> Iterator[Split]:
    for table in _task_tables(folder, "lotaru"):
        local = table["host"] == "local"
        for series in "train-1", "train-2":
            train = table[local & (table["role"] == series)].groupby("task_type").head(6)
            yield train, table[~local & (table["role"] == "test")]


def _task_tables(folder: Path, source: str) -> Iterator[pd.DataFrame]:
    for path in sorted(folder.glob(f"tasks/{source}_*.csv")):
        tasks = raw = pd.read_csv(path).loc[lambda rows: rows["machine"] != UNSCORED_MACHINE]
        if source == "lotaru":
            tasks = raw[["runtime_s", "role", "input_id", *LOTARU_COLUMNS]].rename(columns=LOTARU_COLUMNS)
            tasks = tasks.assign(bench_app=1 / raw["app_bench_s"], host=raw["machine"])
        yield tasks.assign(task_type=raw["workflow"] + "/" + raw["task_type"])


def _shuffled(runs: pd.DataFrame, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(len(runs))


def _stable_hash(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()[::-1]) * 2654435761 % 2**32


def _three_tenths(values: Iterable[object]) -> list[object]:
    ordered = sorted(set(values), key=lambda value: _stable_hash(str(value), 0))
    return ordered[: max(1, round(0.3 * len(ordered)))]


def _random_rows(_: pd.DataFrame, tasks: pd.DataFrame) -> "pd.Series[bool]":
    return tasks.index.to_series().isin(_three_tenths(tasks.index))


def _unseen(column: str) -> TaskMask:
    return lambda table, tasks: tasks[column].isin(_three_tenths(table[column]))


def _having(column: str, value: str) -> TaskMask:
    return lambda _, tasks: tasks[column] == value


def _by_group(metric: Callable[[np.ndarray, np.ndarray], float], scored: pd.DataFrame) -> list[float]:
    return [metric(rows["runtime_s"].to_numpy(), rows["predicted_s"].to_numpy()) for _, rows in scored.groupby("name")]


METRICS: dict[str, Callable[[pd.DataFrame], float]] = {
    "MAPE": lambda scored: float(np.mean(_by_group(mape, scored))),
    "median RAE": lambda scored: float(np.nanmedian(_by_group(rae, scored))),
    "median APE": lambda scored: 100 * float((scored["predicted_s"] / scored["runtime_s"] - 1).abs().median()),
}


class Suite(NamedTuple):
    metric: str
    splits: Callable[[Path], Iterator[Split]]


SPARK_SUITES = {
    "paper": Suite("MAPE", paper),
    "c3o": Suite("MAPE", partial(c3o, lambda runs: (_shuffled(runs, 0) % 10 == fold for fold in range(10)))),
    "more-data": Suite("MAPE", partial(c3o, lambda runs: [runs["data_size"] > runs["data_size"].median()])),
    "more-cores": Suite("MAPE", partial(c3o, lambda runs: [runs["cores"] > 64])),
    "ten-runs": Suite("MAPE", partial(c3o, lambda runs: (_shuffled(runs, seed) >= 10 for seed in range(5)))),
    "three-runs": Suite("MAPE", three_runs),
}
TASK_SUITES = {
    "tasks-random": Suite("median RAE", partial(by_task_type, "lotaru", [_random_rows])),
    "tasks-new-input": Suite("median RAE", partial(by_task_type, "lotaru", [_unseen("input_id")])),
    "tasks-new-machine": Suite(
        "median RAE", partial(by_task_type, "lotaru", [_having("host", "asok01"), _having("host", "c2")])
    ),
    "tasks-larger": Suite("median RAE", partial(by_task_type, "lotaru", [_having("role", "test")])),
    "tasks-cold-start": Suite("median APE", cold_start),
    "noisy-random": Suite("median RAE", partial(by_task_type, "wfinstances", [_random_rows])),
    "noisy-new-run": Suite("median RAE", partial(by_task_type, "wfinstances", [_unseen("run")])),
}
