"""The fitted model. Importing it and forecasting need numpy alone."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ..contract import Forecast, Model
from ..data import CORES, DATA_SIZE, Cases, Floats


def terms(cases: Cases, typical_size: float, typical_cores: float) -> Floats:
    size = np.nan_to_num(cases.number(DATA_SIZE) / typical_size, nan=1.0).clip(0)
    cores = np.nan_to_num(cases.number(CORES) / typical_cores, nan=1.0).clip(1e-6)
    return np.column_stack([np.ones(cases.count), size / cores, size, cores])


class Auto(Model, tag="auto", frozen=True, kw_only=True):
    typical_size: float
    typical_cores: float
    weights: Floats
    spread: float

    def forecast(self, cases: Cases, levels: Sequence[float]) -> Forecast:
        predicted = (terms(cases, self.typical_size, self.typical_cores) @ self.weights).clip(1e-3)
        scores = np.array([NormalDist().inv_cdf(level) for level in levels])
        return Forecast(predicted, predicted[:, None] * np.exp(self.spread * scores))
