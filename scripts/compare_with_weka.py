"""Compares m5p and bagged-m5p with Weka's on the same splits, and exits 1 if either falls behind.

The folder holds task tables (task_type, machine, split, runtime_s and attributes) and weka_reference.csv, which has one
row per comparison: table, task_type, the numeric and nominal attributes, n_train, n_test, m5p_rae and bagging_rae.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import rtp

REFERENCE_COLUMNS = {"m5p": "m5p_rae", "bagged-m5p": "bagging_rae"}
WORST_MEDIAN_RATIO = 1.10
UNSCORED_MACHINE = "wallyRedCpu"
"""Lotaru's tables have no benchmarks for it, and the reference leaves it out."""


def relative_absolute_error(model: str, tasks: pd.DataFrame, attributes: list[str]) -> float:
    train, test = (tasks[tasks["split"] == split] for split in ("train", "test"))
    predictor = rtp.train(train[["task_type", "runtime_s", *attributes]], model=model)
    predicted_s = predictor.predict(test[["task_type", *attributes]])["predicted_s"].to_numpy()
    actual_s = test["runtime_s"].to_numpy()
    return float(100 * abs(predicted_s - actual_s).sum() / abs(actual_s - actual_s.mean()).sum())


def compare(folder: Path) -> pd.DataFrame:
    """Our relative absolute error divided by Weka's."""
    rows = []
    for reference in pd.read_csv(folder / "weka_reference.csv").fillna({"nominal": ""}).to_dict("records"):
        table = pd.read_csv(folder / f"{reference['table']}.csv")
        tasks = table[(table["task_type"] == reference["task_type"]) & (table["machine"] != UNSCORED_MACHINE)]
        if len(tasks) != reference["n_train"] + reference["n_test"]:
            sys.exit(f"{reference['table']}.csv does not hold the rows of {reference['task_type']} that Weka was given")
        attributes = f"{reference['numeric']} {reference['nominal']}".split()
        ratios = {
            model: relative_absolute_error(model, tasks, attributes) / reference[column]
            for model, column in REFERENCE_COLUMNS.items()
        }
        rows.append({key: reference[key] for key in ("table", "task_type", "nominal")} | ratios)
    return pd.DataFrame(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    ratios = compare(parser.parse_args().folder)
    summary = ratios[list(REFERENCE_COLUMNS)].agg(["median", "min", "max"])
    print(ratios.round(2).to_string(index=False), summary.round(3), sep="\n\n")
    return int(summary.loc["median"].to_numpy().max() > WORST_MEDIAN_RATIO)


if __name__ == "__main__":
    sys.exit(main())
