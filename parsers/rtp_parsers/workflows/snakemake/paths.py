"""Rules and wildcards, as far as paths give them away. Plain benchmarks and metadata have them nowhere else."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from statistics import fmean

from ...names import REPLICATE

_FIELD_END = re.compile(r"/|(?<!\d)\.|\.(?!\d)")
_WORD_END = re.compile(r"[-_.=~ ]")
_NOISE = re.compile(r"bench(?:marks?)?|bmk?|txt|tsv|jsonl?|logs?|results|gz", re.IGNORECASE)
_TOOL_WITH_DIGIT = re.compile(r"[A-Za-z]{2,}\d(?:[a-z]{2,})?")
_COUNTED = re.compile(r"(?:sample|chr|rep|replicate|lane|run|fold|batch|chunk|part|patient|seed)\d", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_FEWEST_SAMPLES = 3
# What stands before a replicate's number: all of its field, or else one word.
_CONDITIONS = (
    re.compile(rf"(?<![^/.])([^/.]+?)[-_]{REPLICATE}", re.IGNORECASE),
    re.compile(rf"(?<![^\W_])([^\W_]+)[-_.]{REPLICATE}", re.IGNORECASE),
)
_SPREAD_OF_SAMPLES = 0.1
"""The variance of log runtime that conditions may add, which is that of one taking nearly twice as long."""

Fields = tuple[str, ...]


def wildcards_of(paths: Sequence[str], rule: str) -> list[dict[str, str]]:
    """What differs between the paths of one rule, named by its place in the path: `path_2` is the second field."""
    rows = [_FIELD_END.split(path) for path in paths]
    if len(set(map(len, rows))) > 1:  # a wildcard holds dots or slashes, so take all that varies as one
        first, last = _shared_start(rows), _shared_start([row[::-1] for row in rows])
        rows = [[*row[:first], ".".join(row[first : len(row) - last])] for row in rows]
    places: dict[Fields, int] = {}
    for place, column in enumerate(zip(*rows, strict=True), 1):
        if len(set(column)) > 1:
            places.setdefault(_without_rule(column, rule), place)
    return [{f"path_{place}": column[row] for column, place in places.items()} for row in range(len(rows))]


def _shared_start(rows: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))


def _without_rule(column: Fields, rule: str) -> Fields:
    """`align_S1_benchmark` becomes `S1`, which a sample sheet can be joined on."""
    fixed = f"(?:{re.escape(rule)}|{_NOISE.pattern})"
    affixes = re.compile(rf"^(?:{fixed}[-_])+|(?:[-_]{fixed}){{1,3}}$")
    return tuple(affixes.sub("", value) for value in column)


def guess_rules(runtimes: Mapping[str, float]) -> dict[str, str]:
    """A task type for each benchmark path: what is left without its varying parts, which may be nothing.

    The `TREAT` of `TREAT_REP1` is taken for part of a sample's name if the paths suggest it and the runtimes allow it.
    """
    numbered = _numbered_words(list(runtimes))
    fields = {path: _stable_fields(path, numbered) for path in runtimes}
    rules = _likelier_rules(fields, runtimes)
    for pattern in _CONDITIONS:
        if shorter := _without_conditions(fields, pattern, numbered):
            merged = _likelier_rules(fields | shorter, runtimes)
            before, after = (_spread({path: found[path] for path in shorter}, runtimes) for found in (rules, merged))
            only_joins = len({(rules[path], merged[path]) for path in rules}) == len(set(rules.values()))
            if only_joins and after <= 2 * (before if math.isfinite(before) else 0) + _SPREAD_OF_SAMPLES:
                rules = merged
                break
    return {path: "/".join(rule) for path, rule in rules.items()}


def _likelier_rules(fields: Mapping[str, Fields], runtimes: Mapping[str, float]) -> dict[str, Fields]:
    """Nothing in `liver/align.tsv` says which word is the rule. It is taken to be the first, unless reading the paths
    from their ends explains the runtimes far better."""
    forwards = _rules(fields)
    backwards = _rules({path: parts[::-1] for path, parts in fields.items()})
    if _spread(backwards, runtimes) < _spread(forwards, runtimes) / 2:
        return {path: rule[::-1] for path, rule in backwards.items()}
    return forwards


def _without_conditions(paths: Iterable[str], pattern: re.Pattern[str], numbered: set[str]) -> dict[str, Fields]:
    """The fields of the paths that name a condition, without it.

    Conditions take turns in one place, and either do so under several rules, or one of them is plainly an id.
    """
    labels: defaultdict[Fields, dict[str, str]] = defaultdict(dict)
    for path in paths:
        if (match := pattern.search(path)) and any(rest := _stable_fields(pattern.sub("0", path, 1), numbered)):
            labels[rest][path] = match[1]
    turns = {rest: set(own.values()) for rest, own in labels.items() if len(set(own.values())) > 1}
    rules_with = Counter(label for taking in turns.values() for label in taking)
    conditions = {label for label, count in rules_with.items() if count > 1}
    for taking in turns.values():
        if not all(any(_stable_fields(label, numbered)) for label in taking):
            conditions |= taking
    return {path: rest for rest, own in labels.items() for path, label in own.items() if label in conditions}


def _numbered_words(paths: list[str]) -> set[str]:
    """Words such as `mouse1` that also occur with another number, unlike `bowtie2`."""
    words = {word for path in paths for word in _WORD_END.split(path.replace("/", "_"))}
    spellings = Counter(_DIGITS.sub("0", word) for word in words)
    return {word for word in words if spellings[_DIGITS.sub("0", word)] > 1}


def _stable_fields(path: str, numbered: set[str]) -> Fields:
    """The path's fields without the words that look like ids. A field of nothing else stays as an empty one."""

    def is_stable(word: str) -> bool:
        if _DIGITS.search(word):
            return bool(_TOOL_WITH_DIGIT.fullmatch(word)) and word not in numbered and not _COUNTED.match(word)
        return len(word) > (3 if word.isupper() else 1)

    fields = (
        [word for word in _WORD_END.split(field) if not _NOISE.fullmatch(word)] for field in _FIELD_END.split(path)
    )
    return tuple("_".join(filter(is_stable, words)) for words in fields if words)


def _rules(fields: Mapping[str, Fields]) -> dict[str, Fields]:
    """Each path's first field, and those later ones that are no wildcards.

    A wildcard's value turns up under several first fields, or else tells apart many paths that show no id.
    """
    named = {path: tuple(filter(None, parts)) for path, parts in fields.items()}
    heads_above, siblings = defaultdict(set), defaultdict(set)
    for path, parts in named.items():
        siblings[fields[path][:-1]].add(parts)
        for part in parts[1:]:
            heads_above[part].add(parts[0])
    rules = {}
    for path, parts in named.items():
        rule = parts[:1] + tuple(part for part in parts[1:] if len(heads_above[part]) == 1)
        shows_no_id = len(rule) == len(fields[path]) > 1
        rules[path] = rule[:-1] if shows_no_id and len(siblings[rule[:-1]]) >= _FEWEST_SAMPLES else rule
    return rules


def _spread(rules: Mapping[str, Fields], runtimes: Mapping[str, float]) -> float:
    """The pooled variance of log runtime within rules; infinite if no rule has two paths."""
    groups = defaultdict(list)
    for path, rule in rules.items():
        groups[rule].append(math.log1p(runtimes[path]))
    means = {rule: fmean(logs) for rule, logs in groups.items()}
    squares = sum((log - means[rule]) ** 2 for rule, logs in groups.items() for log in logs)
    return squares / (len(rules) - len(groups)) if len(rules) > len(groups) else math.inf
