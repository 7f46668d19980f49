"""Fits `auto` to the runs of one group."""

import numpy as np
from scipy.optimize import nnls

from ..contract import FitOptions, Model
from ..data import CORES, DATA_SIZE, Floats, Runs
from .model import Auto, terms


def fit(runs: Runs, options: FitOptions) -> Model:
    size, cores = _typical(runs.cases.number(DATA_SIZE)), _typical(runs.cases.number(CORES))
    runtime = runs.runtime_s.clip(1e-3)
    relative = terms(runs.cases, size, cores) / runtime[:, None]
    relative[:, 2:] *= len(runtime) > 3
    weights = nnls(relative, np.ones(len(runtime)))[0]
    errors = np.log((relative @ weights).clip(1e-9))
    spread = float(np.sqrt((errors @ errors + 0.1) / len(errors)))
    summary = f"A scaling law in data size and cores, within about {spread:.0%}."
    return Auto(method="auto", summary=summary, typical_size=size, typical_cores=cores, weights=weights, spread=spread)


def _typical(column: Floats) -> float:
    positive = column[column > 0]
    return float(np.median(positive)) if len(positive) else 1.0
