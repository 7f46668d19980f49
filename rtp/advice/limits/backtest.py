"""How limits learned on the earlier tasks of a type would have done on its later ones."""

from collections.abc import Callable

import msgspec
import numpy as np

from .rule import Attempts, Rule

LEARNING_SHARE = 0.7

FEW_TASKS = 10
"""With fewer, a limit is largely assumed, and one learned on a part of them says nothing about it."""


class Backtest(msgspec.Struct, frozen=True):
    """Hours are those reserved, and include a second try for each of the `timeouts`."""

    tasks: int = 0
    timeouts: int = 0
    """Those not seen to finish within the limit."""
    unknown: int = 0
    """Those of the `timeouts` that were stopped before they reached the limit, and so might have kept it."""
    reserved_h: float = 0.0
    twice_longest_timeouts: int = 0
    """With the usual rule of thumb instead: twice the longest runtime among the earlier tasks."""
    twice_longest_unknown: int = 0
    twice_longest_h: float = 0.0
    requesting_tasks: int = 0
    """Those whose own request is in the logs."""
    requested_h: float = 0.0
    reserved_for_requesting_h: float = 0.0

    def __add__(self, other: "Backtest") -> "Backtest":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Backtest(*map(sum, pairs))


def backtest(attempts: Attempts, learn: Callable[[Attempts], Rule], tiers_min: tuple[int, ...]) -> Backtest:
    split = int(LEARNING_SHARE * len(attempts))
    earlier, later = attempts[:split], attempts[split:]
    # Nobody would double the time of a task that hung, and doing so here would flatter our limits.
    usual_s = earlier.runtime_s[earlier.finished | earlier.timed_out]
    if len(attempts) < FEW_TASKS or not len(usual_s):
        return Backtest()
    rule = learn(earlier)
    later = rule.covered(later)
    limit_s = rule.limit_s(later.size_bytes, 1, tiers_min)
    exceeded = ~later.finished | (later.runtime_s > limit_s)
    reserved_h = (limit_s + exceeded * rule.limit_s(later.size_bytes, 2, tiers_min)) / 3600
    twice_longest_s = 2 * float(usual_s.max())
    twice_longest_timeouts = int((~later.finished | (later.runtime_s > twice_longest_s)).sum())
    requesting = ~np.isnan(later.requested_s)
    return Backtest(
        tasks=len(later),
        timeouts=int(exceeded.sum()),
        unknown=int((exceeded & (later.runtime_s <= limit_s)).sum()),
        reserved_h=float(reserved_h.sum()),
        twice_longest_timeouts=twice_longest_timeouts,
        twice_longest_unknown=int((~later.finished & (later.runtime_s <= twice_longest_s)).sum()),
        twice_longest_h=twice_longest_s * (len(later) + 2 * twice_longest_timeouts) / 3600,
        requesting_tasks=int(requesting.sum()),
        requested_h=float(later.requested_s[requesting].sum() / 3600),
        reserved_for_requesting_h=float(reserved_h[requesting].sum()),
    )
