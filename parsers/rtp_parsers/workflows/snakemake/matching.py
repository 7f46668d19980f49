"""Which benchmark measured which job. Neither names the other, but their paths hold the same wildcards."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import TypeVar

from .benchmarks import Benchmark
from .folders import below_benchmark_folder
from .metadata import Job
from .paths import guess_rules, wildcards_of

T = TypeVar("T")
Tokens = tuple[str, ...]

_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def rules_of_plain(benchmarks: Sequence[Benchmark], known_rules: Collection[str]) -> dict[Benchmark, str]:
    """The rule that each path names. Else a guess, completed if only one rule's name holds it: `bwa` is `bwa_map`."""
    by_tokens = {_tokens(rule): rule for rule in known_rules}
    lengths = sorted(set(map(len, by_tokens)) - {0}, reverse=True)
    tails = {benchmark: below_benchmark_folder(benchmark.path) for benchmark in benchmarks}
    guesses = guess_rules({tail: fmean(m.runtime_s for m in benchmark.repeats) for benchmark, tail in tails.items()})

    def named_in(path: str) -> str | None:
        tokens = _tokens(path)
        runs = (tokens[start : start + length] for length in lengths for start in range(len(tokens) - length + 1))
        return next((by_tokens[run] for run in runs if run in by_tokens), None)

    @cache
    def completed(guess: str) -> str:
        rules = [rule for tokens, rule in by_tokens.items() if guess and set(_tokens(guess)) <= set(tokens)]
        return rules[0] if len(rules) == 1 else guess

    return {
        benchmark: named_in(tail) or named_in(benchmark.path) or completed(guesses[tail])
        for benchmark, tail in tails.items()
    }


def match(benchmarks: Sequence[Benchmark], jobs: Sequence[Job], rule: str) -> dict[Benchmark, Job]:
    """Pairs the benchmarks and jobs of one rule. What cannot be told apart stays unpaired."""
    if not jobs:
        return {}
    ours = _Paths({benchmark: benchmark.path for benchmark in benchmarks}, rule)
    theirs = _Paths({job: job.outputs[0] for job in jobs}, rule)
    have_inputs = all(benchmark.inputs is not None for benchmark in benchmarks)
    inputs = {item: tuple(item.inputs or ()) if have_inputs else () for item in (*ours.varying, *theirs.varying)}

    pairs = _unique_pairs({b: inputs[b] for b in benchmarks}, {j: inputs[j] for j in jobs}) if have_inputs else {}
    pairs |= _unique_pairs(
        {b: (inputs[b], ours.values(b, theirs)) for b in benchmarks},
        {j: (inputs[j], theirs.values(j, ours)) for j in jobs},
    )
    if not pairs:  # inputs that are pipes or remote files are spelled differently on the two sides
        pairs = _unique_pairs(
            {b: ours.values(b, theirs) for b in benchmarks}, {j: theirs.values(j, ours) for j in jobs}
        )
    # Order tells `1_vs_2` from `2_vs_1`, unless the pairs so far show that the two sides order wildcards differently.
    if all(ours.varying[benchmark] == theirs.varying[job] for benchmark, job in pairs.items()):
        pairs |= _unique_pairs(
            {b: (inputs[b], ours.varying[b]) for b in benchmarks}, {j: (inputs[j], theirs.varying[j]) for j in jobs}
        )
    return pairs


class _Paths:
    """The paths of one side, as tokens. `vocabulary` holds the tokens that only some of them have in a wildcard."""

    def __init__(self, paths: Mapping[Benchmark | Job, str], rule: str) -> None:
        self._paths = paths
        wildcards = wildcards_of(list(paths.values()), rule)
        tokens = [_tokens(" ".join(values.values())) for values in wildcards]
        everywhere = set(tokens[0]).intersection(*tokens)
        self.vocabulary = set().union(*tokens) - everywhere
        constant_words = {token for token in everywhere if not token.isdigit()}
        self.varying = {
            item: tuple(token for token in own if token not in constant_words)
            for item, own in zip(paths, tokens, strict=True)
        }

    def values(self, item: Benchmark | Job, other: "_Paths") -> frozenset[str]:
        """Its wildcards' tokens, including those that vary on the other side alone, as while a run is under way."""
        own = (token for token in self.varying[item] if token in self.vocabulary)
        shared = (t for t in _tokens(self._paths[item]) if t in other.vocabulary and t not in self.vocabulary)
        return frozenset((*own, *shared))


def _unique_pairs(benchmarks: Mapping[Benchmark, Hashable], jobs: Mapping[Job, Hashable]) -> dict[Benchmark, Job]:
    job_with = _sole_owners(jobs)
    return {benchmark: job_with[key] for key, benchmark in _sole_owners(benchmarks).items() if key in job_with}


def _sole_owners(keys: Mapping[T, Hashable]) -> dict[Hashable, T]:
    owners = defaultdict(list)
    for item, key in keys.items():
        owners[key].append(item)
    return {key: items[0] for key, items in owners.items() if len(items) == 1}


def _tokens(text: str) -> Tokens:
    return tuple(_TOKEN.findall(text))
