"""Telling pipelines apart where the logs do not name them, by the task types that their runs have in common."""

import posixpath
from collections import Counter

import pandas as pd

_OFTEN_UNNAMED = ("nextflow", "snakemake")


def infer_workflows(tasks: pd.DataFrame) -> "pd.Series[str]":
    """As logged, else as other runs of the pipeline name it, else its folder if two pipelines share a type."""
    workflows = tasks["workflow"].copy()
    for system in _OFTEN_UNNAMED:
        own = tasks.loc[tasks["system"] == system, ["run_id", "task_type", "workflow", "source", "started_s"]]
        if own["workflow"].isna().any():
            workflows[own.index] = _named(own.assign(pipeline=own["run_id"].map(_pipelines(own))))
    return workflows


def _pipelines(tasks: pd.DataFrame) -> dict[str, int]:
    """A run belongs to the pipeline that has most of its types, so a partial or resumed run finds its own."""
    types = {str(run): set(names) for run, names in tasks.groupby("run_id")["task_type"].unique().items()}
    pipelines: list[set[str]] = []
    pipeline_of = {}
    for run in sorted(types, key=lambda run: (-len(types[run]), run)):
        shared = [len(types[run] & known) for known in pipelines]
        if not shared or 2 * max(shared) <= len(types[run]):
            pipelines.append(set())
            shared.append(len(types[run]) + 1)
        pipeline_of[run] = shared.index(max(shared))
        pipelines[pipeline_of[run]] |= types[run]
    return pipeline_of


def _named(tasks: pd.DataFrame) -> "pd.Series[str]":
    logged = tasks.groupby(["pipeline", "task_type"])["workflow"]
    names = tasks["workflow"].where(
        tasks["workflow"].notna() | (logged.transform("nunique") != 1), logged.transform("first")
    )
    unnamed = tasks[names.isna()]
    namesakes = unnamed[unnamed.groupby("task_type")["pipeline"].transform("nunique") > 1]
    names[namesakes.index] = namesakes["pipeline"].map(_folder_names(namesakes))
    return names


def _folder_names(tasks: pd.DataFrame) -> dict[int, str]:
    """That of each pipeline's first run, so that the name stays as more runs arrive."""
    first = tasks.sort_values(["started_s", "source"]).drop_duplicates("pipeline")
    names, taken = {}, Counter[str]()
    for pipeline, source in zip(first["pipeline"], first["source"], strict=True):
        name = posixpath.basename(posixpath.dirname(source) if posixpath.splitext(source)[1] else source)
        taken[name] += 1
        names[pipeline] = name if taken[name] == 1 else f"{name}-{taken[name]}"
    return names
