"""How an application asks for its cores."""

import msgspec


class Deployment(msgspec.Struct, frozen=True, kw_only=True):
    """As in its latest run."""

    cluster_manager: str | None
    """As in the store, or `databricks`."""
    executor_cores: int | None
    task_cpus: float
    dynamic: bool
    counts: dict[str, int]
    """The settings that count executors or cores, and so could contradict a new size."""
