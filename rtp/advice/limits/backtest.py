"""How limits learned on the earlier tasks of a type would have done on its later ones."""

from collections.abc import Callable

import msgspec
import numpy as np

from .rule import Attempts, Rule

LEARNING_SHARE = 0.7

_FEWEST_TASKS = 4


class Backtest(msgspec.Struct, frozen=True):
    """Hours are those reserved, and include a second try for each task that timed out."""

    tasks: int = 0
    timeouts: int = 0
    reserved_h: float = 0.0
    twice_longest_timeouts: int = 0
    """With the usual rule of thumb instead: twice the longest runtime among the earlier tasks."""
    twice_longest_h: float = 0.0
    requesting_tasks: int = 0
    """Those whose own request is in the logs."""
    requested_h: float = 0.0
    reserved_for_requesting_h: float = 0.0

    def __add__(self, other: "Backtest") -> "Backtest":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Backtest(*map(sum, pairs))


def backtest(attempts: Attempts, learn: Callable[[Attempts], Rule], tiers_min: tuple[int, ...]) -> Backtest:
    if len(attempts) < _FEWEST_TASKS:
        return Backtest()
    split = int(LEARNING_SHARE * len(attempts))
    earlier, later = attempts[:split], attempts[split:]
    rule = learn(earlier)
    if rule.minutes_per_gb:
        later = later[~np.isnan(later.size_bytes)]
    limit_s = rule.limit_s(later.size_bytes, 1, tiers_min)
    # A task that did time out might have needed any time at all, so it counts against every limit.
    exceeded = later.timed_out | (later.runtime_s > limit_s)
    reserved_h = (limit_s + exceeded * rule.limit_s(later.size_bytes, 2, tiers_min)) / 3600
    twice_longest_s = 2 * float(earlier.runtime_s.max())
    twice_longest_timeouts = int((later.timed_out | (later.runtime_s > twice_longest_s)).sum())
    requesting = ~np.isnan(later.requested_s)
    return Backtest(
        tasks=len(later),
        timeouts=int(exceeded.sum()),
        reserved_h=float(reserved_h.sum()),
        twice_longest_timeouts=twice_longest_timeouts,
        twice_longest_h=twice_longest_s * (len(later) + 2 * twice_longest_timeouts) / 3600,
        requesting_tasks=int(requesting.sum()),
        requested_h=float(later.requested_s[requesting].sum() / 3600),
        reserved_for_requesting_h=float(reserved_h[requesting].sum()),
    )
