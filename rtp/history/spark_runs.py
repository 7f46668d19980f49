"""Spark runs from a store."""

import numpy as np
import pandas as pd

from rtp_parsers.spark.records import SparkRun

from ..columns import RUNTIME
from ..models.data import CORES, DATA_SIZE
from .stored import read_frame
from .types import Observations

_UNFIT_FLAGS = ("streaming", "compacted", "partial")
_OBSERVED = "no end event in the log, so the span up to the last event stands for the runtime"
_UNNAMED = "a default name says nothing, so grouped by the {}; set spark.app.name"


def observe_spark_runs(store: str) -> Observations | None:
    facts = read_frame(store, SparkRun)
    if facts.empty:
        return None
    observed = facts[RUNTIME].isna() & facts["observed_s"].notna() & (facts["status"] != "failed")
    facts[RUNTIME] = facts[RUNTIME].fillna(facts["observed_s"])
    facts["id"], facts["group"] = facts["run_id"], facts["app"]
    facts["left_out"] = list(map(_why_left_out, facts["status"], facts["flags"], observed, facts["n_jobs"]))
    facts["note"] = list(map(_note, observed, facts["app_from"]))
    # Under dynamic allocation the peak is an outcome of the run, and the cap is what the user chose.
    cores = facts["cores_cap"].fillna(facts[CORES]).astype(float)
    attributes = pd.DataFrame({CORES: cores.where(cores > 0, np.nan), DATA_SIZE: facts[DATA_SIZE].astype(float)})
    return Observations("spark", attributes, facts.assign(size_in_bytes=True))


def _why_left_out(status: str, flags: list[str], observed: bool, n_jobs: int) -> str | None:
    if flag := next((flag for flag in _UNFIT_FLAGS if flag in flags), None):
        return flag
    if status != "succeeded" and not observed:
        return status
    return None if n_jobs else "without a job"


def _note(observed: bool, app_from: str) -> str | None:
    notes = [_OBSERVED] * observed + [_UNNAMED.format(app_from)] * (app_from == "stage shape")
    return "; ".join(notes) or None
