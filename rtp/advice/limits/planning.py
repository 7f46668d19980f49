"""From a history to a limit for each of its task types."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from ...columns import RUNTIME
from ...engine import LocalEngine, no_progress
from ...errors import Error
from ...filesystem import PathLike
from ...history.loading import Source, open_history
from ...history.types import Group, History
from ...models.data import DATA_SIZE, Floats
from ...names import resolve
from ...options import HistoryOptions
from ...units import counted, format_duration, listed, parse_duration
from . import DEFAULT_QUANTILE
from .backtest import Backtest, backtest
from .rule import Attempts, Rule, learn_rule
from .syntax import SYNTAXES, Sheet, Syntax

_FEW_TASKS = 10


class Limit(msgspec.Struct, frozen=True):
    name: str
    task_types: list[str]
    """As the configuration names them, without the workflow. There are several only if the user grouped them."""
    tasks: int
    rule: Rule
    lowest_s: float
    highest_s: float
    """With `lowest_s`, the range of first limits over the tasks in the history."""
    backtest: Backtest


@dataclass(frozen=True)
class Limits:
    config: str
    limits: list[Limit]
    backtest: Backtest
    warnings: list[str]


def limits(
    source: Source,
    emit: str,
    *,
    quantile: float = DEFAULT_QUANTILE,
    tiers: Sequence[float | str] = (),
    size_of: Mapping[str, str] | None = None,
    meta: PathLike | Sequence[PathLike] = (),
    columns: Mapping[str, str] | None = None,
    groups: Sequence[str] = (),
) -> Limits:
    """A time limit for each task type, as `config` in one system's syntax. The arguments are those of `rtp limits`."""
    tiers_s = [parse_duration(str(tier)) for tier in tiers]
    with open_history(source, HistoryOptions.of(meta, columns, None, (), groups), LocalEngine(), no_progress) as reader:
        return plan_limits(reader.read(), emit, quantile=quantile, tiers_s=tiers_s, size_expressions=size_of)


def plan_limits(
    history: History,
    system: str,
    *,
    quantile: float,
    tiers_s: Sequence[float],
    size_expressions: Mapping[str, str] | None,
) -> Limits:
    if system not in SYNTAXES:
        raise Error(f"limits can be written for {', '.join(SYNTAXES)}; got {system!r}")
    if not 0.5 <= quantile < 1:
        raise Error(f"the quantile is the share of tasks that should finish in time, such as 0.99; got {quantile:g}")
    if any(tier < 60 for tier in tiers_s):
        raise Error("a queue tier is at least a minute; write tiers like 30m,4h,2d")
    syntax, tiers_min = SYNTAXES[system], tuple(sorted({math.floor(tier / 60) for tier in tiers_s}))
    attempts = {name: _attempts(group) for name, group in history.groups.items() if group.kind == "task"}
    groups = {name: history.groups[name] for name in attempts if len(attempts[name])}
    if not groups:
        raise Error("limits are for workflow tasks, and there is no finished one; in a table, name them in task_type")
    expressions = {resolve(name, groups): text for name, text in (size_expressions or {}).items()}
    limits, warnings = [], [f"{name}: no limit, since no task finished" for name in attempts if name not in groups]
    for name, group in groups.items():
        by_size = _can_express_size(syntax, group, has_expression=name in expressions)
        limits.append(_limit(group, attempts[name], syntax, quantile, tiers_min, by_size=by_size))
        warnings += [f"{name}: {doubt}" for doubt in _doubts(limits[-1], group, attempts[name], tiers_min)]
    warnings += _unexpressed_growth(limits, attempts, syntax, quantile)
    warnings += _sizes_to_pass([groups[limit.name] for limit in limits if limit.rule.minutes_per_gb])
    if few := [limit.name for limit in limits if limit.tasks < _FEW_TASKS]:
        warnings.append(f"fewer than {_FEW_TASKS} tasks, so the limit is largely assumed: {listed(few)}")
    # A configuration knows a type but not its workflow. Of two limits under one name, the higher is safe for both.
    chosen = {name: limit for limit in sorted(limits, key=lambda limit: limit.highest_s) for name in limit.task_types}
    if shadowed := [limit.name for limit in limits if any(chosen[name] is not limit for name in limit.task_types)]:
        warnings.append(f"a namesake in another workflow has a higher limit, which is used: {listed(shadowed)}")
    if unnameable := [task_type for task_type in chosen if not syntax.can_name(task_type)]:
        warnings.append(f"left out, because {system} allows no such name: {listed(unnameable)}")
    sheet = Sheet(
        f"Time limits within which {100 * quantile:g}% of tasks should finish, written by rtp.",
        {task_type: chosen[task_type].rule for task_type in sorted(chosen) if syntax.can_name(task_type)},
        tiers_min,
        {task_type: expressions[limit.name] for task_type, limit in chosen.items() if limit.name in expressions},
    )
    return Limits(syntax.write(sheet), limits, sum((limit.backtest for limit in limits), Backtest()), warnings)


def _attempts(group: Group) -> Attempts:
    facts = group.facts
    requested_s = facts["time_limit_s"].to_numpy(float) if "time_limit_s" in facts else np.full(len(facts), np.nan)
    timed_out = (facts["left_out"] == "timeout").to_numpy()
    runtime_s: Floats = facts[RUNTIME].to_numpy(float)
    runtime_s = np.where(timed_out & np.isnan(runtime_s), requested_s, runtime_s)
    everything = Attempts(runtime_s, timed_out, group.cases.number(DATA_SIZE), requested_s)
    return everything[(facts["left_out"].isna().to_numpy() | timed_out) & ~np.isnan(runtime_s)]


def _can_express_size(syntax: Syntax, group: Group, *, has_expression: bool) -> bool:
    if syntax.size_from != "task":
        return syntax.size_from == "user" or has_expression
    return group.size_in_bytes and _has_own_sizes(group)


def _has_own_sizes(group: Group) -> bool:
    """A sample's size from a sheet is not what the system will measure of the task's own inputs."""
    sizes = group.cases.number(DATA_SIZE)
    logged = group.facts["input_bytes"].to_numpy(float) if "input_bytes" in group.facts else sizes
    return np.array_equal(sizes, logged, equal_nan=True)


def _limit(
    group: Group, attempts: Attempts, syntax: Syntax, quantile: float, tiers_min: tuple[int, ...], *, by_size: bool
) -> Limit:
    learn = partial(learn_rule, quantile=quantile, by_size=by_size)
    rule = learn(attempts)
    limit_s = rule.limit_s(
        attempts.size_bytes[~np.isnan(attempts.size_bytes) | (not rule.minutes_per_gb)], 1, tiers_min
    )
    types = sorted(group.facts["task_type"].dropna().unique())
    if not types or (len(types) > 1 and syntax.user_names_type):
        types = [group.name]
    tested = backtest(attempts, learn, tiers_min)
    return Limit(group.name, types, len(attempts), rule, float(limit_s.min()), float(limit_s.max()), tested)


def _doubts(limit: Limit, group: Group, attempts: Attempts, tiers_min: tuple[int, ...]) -> Iterator[str]:
    yield from group.notes
    if timeouts := int(attempts.timed_out.sum()):
        yield f"{counted(timeouts, 'attempt')} timed out: each is a lower bound, and exceeds any limit in the backtest"
    needed_s = float(np.nanmax(limit.rule.limit_s(attempts.size_bytes)))
    if tiers_min and needed_s > 60 * tiers_min[-1]:
        yield f"needs up to {format_duration(needed_s)}, which is more than the longest tier"


def _sizes_to_pass(growing: Sequence[Group]) -> Iterator[str]:
    """A formula holds only for the measure of size that it was learned on."""
    if names := [group.name for group in growing if not group.size_in_bytes]:
        yield f"give the size in your table's own unit (if that is bytes, name the column input_bytes): {listed(names)}"
    if names := [group.name for group in growing if group.size_in_bytes and not _has_own_sizes(group)]:
        yield f"give the size as --meta has it (in a sample sheet, all of a sample's files together): {listed(names)}"


def _unexpressed_growth(
    limits: Sequence[Limit], attempts: Mapping[str, Attempts], syntax: Syntax, quantile: float
) -> list[str]:
    flat = [limit.name for limit in limits if not limit.rule.minutes_per_gb]
    growing = [name for name in flat if learn_rule(attempts[name], quantile, by_size=True).minutes_per_gb]
    remedy = "say how to get the size, as in --size-of 'ALIGN=reads.size()'"
    if syntax.size_from == "task":
        remedy = "the sizes are not the bytes of the task's own inputs"
    return [f"runtime grows with size, but the limit is fixed ({remedy}): {listed(growing)}"] if growing else []
