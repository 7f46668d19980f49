"""Runs from a user's own table."""

import re

import numpy as np
import pandas as pd

from rtp_parsers.schema import columns
from rtp_parsers.spark.records import SparkRun
from rtp_parsers.tabular import column_key
from rtp_parsers.workflows.records import WorkflowTask

from ..columns import HOST, RUNTIME, RUNTIME_UNITS
from ..errors import Error
from ..models.data import DAG_FEATURES, DATA_SIZE, Kind
from ..units import listed
from .frames import UserTable, texts
from .types import Observations

UNNAMED_GROUP = "all"
AFTER_RUN = frozenset(
    {column.name for record in (SparkRun, WorkflowTask) for column in columns(record) if column.after_run}
    | {"rchar", "wchar", "peak_rss", "peak_vmem", "max_rss", "%cpu", "%mem", "realtime", "duration", "elapsed"}
    | set(RUNTIME_UNITS)
)
DESCRIPTIVE = ("app", "task_type", "workflow", "group", "status", "run_id", "time_limit_s")
"""Columns that say what a row is, and are no attributes."""

_STATUSES = {
    **dict.fromkeys(("", "succeeded", "success", "successful", "completed", "done", "finished", "ok"), "succeeded"),
    **dict.fromkeys(("timeout", "timed out", "timed_out"), "timeout"),
    "cached": "succeeded",
}


def observe_table(table: UserTable) -> Observations:
    frame = table.frame
    kind: Kind = "task" if "task_type" in frame else "spark"
    times = [str(name) for name in frame if frame[name].dtype.kind == "M"]
    # A Spark run's input_bytes is measured afterwards, while a task's is the size of its files.
    after_run = [name for name in frame.columns if name in AFTER_RUN and (kind, name) != ("task", "input_bytes")]
    facts = frame[[name for name in frame.columns if name in (*after_run, *DESCRIPTIVE, HOST)]].copy()
    facts[RUNTIME] = _runtime_s(table)
    facts["started_s"] = _started_s(frame, times)
    facts["group"] = group_names(frame)
    facts["status"] = _statuses(frame)
    facts["left_out"] = facts["status"].where(facts["status"] != "succeeded")
    facts.loc[facts["left_out"].isna() & facts[RUNTIME].isna(), "left_out"] = "without a runtime"
    facts["note"] = None
    content = pd.util.hash_pandas_object(frame, index=False)
    facts["id"] = content.astype(str) + "-" + content.groupby(content).cumcount().astype(str)
    unused = [name for name in after_run if name not in (*RUNTIME_UNITS, *DAG_FEATURES, "status")]
    notes = [f"not used, because known only after a run: {listed(unused, 10)}"] if unused else []
    attributes = frame.drop(columns=[*after_run, *DESCRIPTIVE, *times], errors="ignore")
    headers = set(map(column_key, table.headers))
    return Observations(kind, attributes, facts, "input_bytes" in headers and DATA_SIZE not in headers, notes)


def group_names(frame: pd.DataFrame) -> "pd.Series[str]":
    """As a table's rows name their group: `group`, else `workflow/task_type`, else `app`."""
    names = pd.Series(None, index=frame.index, dtype=object)
    for column in ("group", "task_type", "app"):
        if column in frame:
            given = frame[column]
            if column == "task_type" and "workflow" in frame:
                given = pd.Series(list(map(_qualified, frame["workflow"], given)), frame.index, object)
            names = names.where(names.notna(), given)
    return names.where(names.notna(), UNNAMED_GROUP)


def _qualified(workflow: object, task_type: object) -> object:
    if not isinstance(workflow, str) or not isinstance(task_type, str) or task_type.startswith(f"{workflow}:"):
        return task_type
    return f"{workflow}/{task_type}"


def _runtime_s(table: UserTable) -> "pd.Series[float]":
    for name, seconds in RUNTIME_UNITS.items():
        if name in table.frame:
            return table.frame[name] * seconds
    raise Error(
        f"{table.origin} has no column {RUNTIME}; it has {listed(table.headers, 12)}. "
        f"Name the runtime's column and unit with --column, as in --column runtime_ms=NAME (or _s, _min, _h)"
    )


def _started_s(frame: pd.DataFrame, times: list[str]) -> "pd.Series[float] | float":
    if not times:
        return np.nan
    start = next((name for name in times if re.search("start|begin|submit", name)), times[0])
    return (frame[start] - pd.Timestamp(0)).dt.total_seconds()


def _statuses(frame: pd.DataFrame) -> list[str]:
    given = texts(frame["status"]) if "status" in frame else [""] * len(frame)
    return [_STATUSES.get(status, status) for status in ((word or "").casefold() for word in given)]
