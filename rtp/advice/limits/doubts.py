"""Reasons not to trust one task type's limit."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binom, mannwhitneyu

from ...history.types import spell_tally
from ...units import counted, format_duration
from .attempts import Evidence
from .backtest import Backtest
from .rule import Attempts, Rule

_MATERIAL_FACTOR = 1.5
_CHANCE = 0.05
_CHANCE_IN_A_BACKTEST = 0.01
"""Stricter, since a limit has not seen these tasks, and one miss in a handful is common among dozens of types."""


def doubts(evidence: Evidence, rule: Rule, quantile: float, tiers_min: tuple[int, ...]) -> Iterator[str]:
    attempts = rule.covered(evidence.attempts)
    if evidence.unfinished:
        yield _about_bounds(evidence, rule, quantile, tiers_min)
    if evidence.with_waiting:
        yield f"{counted(evidence.with_waiting, 'time-out')} without a runtime: the time in the queue is counted too"
    if evidence.untimed:
        yield f"{counted(evidence.untimed, 'attempt')} left out for lack of a runtime, so the limit may be too low"
    if unsized := len(evidence.attempts) - len(attempts):
        yield f"{counted(unsized, 'task')} left out for lack of a size"
    over = int((attempts.runtime_s > rule.limit_s(attempts.size_bytes, 1, tiers_min)).sum())
    if _too_many(over, len(attempts), quantile, _CHANCE):
        yield f"{over:,} of {counted(len(attempts), 'attempt')} ran longer than this limit, {_against(quantile)}"
    yield from _about_cores(attempts, rule)
    needed_s = float(rule.limit_s(attempts.size_bytes).max())
    if tiers_min and needed_s > 60 * tiers_min[-1]:
        yield f"needs up to {format_duration(needed_s)}, which is more than the longest tier"


def backtest_doubts(tested: Backtest, quantile: float) -> Iterator[str]:
    over = tested.timeouts - tested.unknown
    if _too_many(over, tested.tasks, quantile, _CHANCE_IN_A_BACKTEST):
        yield (
            f"{over:,} of {counted(tested.tasks, 'later task')} timed out in the backtest, {_against(quantile)}; "
            "if tasks have become slower, give only the recent logs"
        )


def _too_many(count: int, total: int, quantile: float, chance: float) -> bool:
    """By a margin that matters, and that luck does not explain."""
    return count > _MATERIAL_FACTOR * (1 - quantile) * total and binom.sf(count - 1, total, 1 - quantile) < chance


def _against(quantile: float) -> str:
    return f"against the {100 * (1 - quantile):.3g}% allowed"


def _about_bounds(evidence: Evidence, rule: Rule, quantile: float, tiers_min: tuple[int, ...]) -> str:
    bounds = evidence.attempts[~evidence.attempts.finished]
    text = (
        f"{counted(len(bounds), 'attempt')} did not finish ({spell_tally(evidence.unfinished)}) "
        f"in up to {format_duration(bounds.runtime_s.max())}: each is a lower bound"
    )
    over = int((bounds.runtime_s > rule.limit_s(bounds.size_bytes, 1, tiers_min)).sum())
    if over:
        return f"{text}, and {over:,} ran longer than the limit"
    guessed = len(bounds) > (1 - quantile) * len(evidence.attempts)
    return f"{text}, and how much longer they needed is a guess" if guessed else text


def _about_cores(attempts: Attempts, rule: Rule) -> Iterator[str]:
    """Shares of the limit are compared, so that a difference in size is not taken for one in cores."""
    attempts = attempts[attempts.cores > 0]
    share = np.maximum(attempts.runtime_s, 1) / rule.limit_s(attempts.size_bytes)
    for cores in np.unique(attempts.cores)[:-1]:
        fewer, more = share[attempts.cores <= cores], share[attempts.cores > cores]
        factor = np.median(fewer) / np.median(more)
        if factor > _MATERIAL_FACTOR and mannwhitneyu(fewer, more, alternative="greater").pvalue <= _CHANCE:
            yield (
                f"tasks with at most {cores:g} {'core' if cores == 1 else 'cores'} took {factor:.1f} times as long as "
                "those with more, and the limit ignores cores; give only the logs with the cores that you will use"
            )
            return
