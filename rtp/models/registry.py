"""The models by name. Each is imported only when it is fitted, because scikit-learn takes seconds to import."""

from importlib import import_module
from typing import cast

from ..errors import Error
from .contract import Fit, FitOptions, Model
from .data import Runs

_FITS = {
    "auto": "auto.fitting:fit",
}

MODEL_NAMES = tuple(_FITS)


def check_model_name(name: str) -> None:
    if name not in _FITS:
        raise Error(f"there is no model named {name!r}; choose one of {', '.join(MODEL_NAMES)}")


def fit(name: str, runs: Runs, options: FitOptions) -> Model:
    check_model_name(name)
    module, function = _FITS[name].split(":")
    return cast(Fit, getattr(import_module(f".{module}", __package__), function))(runs, options)
