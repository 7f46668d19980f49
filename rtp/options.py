"""The choices that a user makes about what to learn from, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .errors import Error
from .filesystem import PathLike, located
from .models import registry
from .models.contract import FeatureSet


@dataclass(frozen=True)
class HistoryOptions:
    """What to learn from."""

    meta: Sequence[PathLike] = ()
    """Tables whose columns are joined to the runs."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """From our names to those of a table, as in `{"cores": "nContainers"}`."""
    attributes: Sequence[str] | None = None
    """Patterns of the only attributes to use, beside cores and size."""
    ignore: Sequence[str] = ()
    """Patterns of columns not to use."""
    groups: Sequence[str] = ()
    """Each is `NAME=PATTERN`, or `folder`."""

    @classmethod
    def of(
        cls,
        meta: PathLike | Sequence[PathLike],
        columns: Mapping[str, str] | None,
        attributes: Sequence[str] | None,
        ignore: Sequence[str],
        groups: Sequence[str],
    ) -> "HistoryOptions":
        """From a caller's arguments, where one item may stand for a list of it."""
        chosen = None if attributes is None else _several(attributes)
        return cls(located(meta), columns or {}, chosen, _several(ignore), _several(groups))


@dataclass(frozen=True)
class TrainingOptions:
    """How to learn."""

    model: str = "auto"
    features: FeatureSet = "reduced"
    seed: int = 0

    def __post_init__(self) -> None:
        registry.check_model_name(self.model)
        if self.features not in ("reduced", "full"):
            raise Error(f"the feature sets are reduced and full; got {self.features!r}")
        if not 0 <= self.seed < 2**31:
            raise Error(f"a seed is a whole number from 0 to {2**31 - 1}; got {self.seed}")


def _several(items: Sequence[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)
