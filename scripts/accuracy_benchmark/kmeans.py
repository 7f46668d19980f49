"""The K-Means runs of Maros et al., and their protocol."""

from pathlib import Path

import pandas as pd

TRAINING_CORES = range(6, 47, 4)
"""Their first scenario, the only one whose core counts are known. The other counts are for testing."""
CONFIGURATIONS = [([5], 5), ([20], 20), ([5, 10, 15], 20), ([5, 10, 20], 15), ([5, 15, 20], 10), ([10, 15, 20], 5)]
"""The sizes to train on, and the size to test on, in millions of points."""
PUBLISHED_FOREST_MAPE = [3.09, 6.69, 11.61, 13.59, 17.50, 33.06]
"""Their random forest on the reduced set, in each configuration."""


def read(folder: Path) -> pd.DataFrame:
    """With the per-stage columns summed up as rtp's DAG features."""
    raw = pd.read_csv(folder / "runs/kmeans_power8.csv")

    def per_stage(measure: str) -> pd.DataFrame:
        return raw.filter(regex=f"^{measure}_S").rename(columns=lambda name: name.partition("_")[2])

    tasks = per_stage("nTask")
    shares = tasks.div(tasks.sum(axis=1), axis=0)
    return pd.DataFrame(
        {
            "cores": raw["nContainers"],
            "data_size": raw["dataSize"],
            "runtime_s": raw["applicationCompletionTime"] / 1e3,
            "n_tasks": tasks.sum(axis=1),
            **{f"stage_tasks_{name}": tasks.agg(name, axis=1) for name in ("min", "max", "mean", "std")},
            "task_mean_s": (per_stage("avgTask") * shares).sum(axis=1) / 1e3,
            "task_max_s": per_stage("maxTask").max(axis=1) / 1e3,
            # Taken to be nanoseconds, as in Spark's logs. No score depends on the unit.
            "shuffle_mean_s": (per_stage("SHavg") * shares).sum(axis=1) / 1e9,
            "shuffle_max_s": per_stage("SHmax").max(axis=1) / 1e9,
        }
    )
