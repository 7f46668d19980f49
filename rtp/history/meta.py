"""Joining a user's own columns to the runs, on a key that the two share."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..columns import HOST
from ..errors import Error
from ..models.data import BENCH_PREFIX, DATA_SIZE
from ..units import counted, listed
from .file_sizes import Files, take_file_sizes, total_bytes
from .frames import UserTable, read_user_table, texts
from .outcomes import is_after_run
from .types import Machines, Observations

_IDENTIFYING = ("app_id", "run_id", "app_name", "tag", "name", "native_id", HOST)
_GROUPING = ("group", "app", "task_type")
SAMPLE_COLUMNS = ("sample", "sample_id", "sample_name", "id")
SAMPLE_GROUP = "sample_group"
"""A sample sheet's `group`, such as treated or control: an attribute, and no group of tasks."""
_TAG_COLUMNS = (*SAMPLE_COLUMNS, "array_index", "array_task_id", "index")
_SAMPLE_BYTES = "sample_bytes"
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 16

Key = tuple[str, ...]


@dataclass
class Meta:
    table: UserTable
    files: list[Files] | None
    notes: list[str]

    @property
    def gives_sizes(self) -> bool:
        return self.files is not None or DATA_SIZE in self.table.frame

    @property
    def machines(self) -> Machines:
        """A table of machines also describes those that never ran a task."""
        frame = self.table.frame
        scores = [name for name in frame.columns if name.startswith(BENCH_PREFIX)]
        if HOST not in frame or not scores or frame[HOST].duplicated().any():
            return {}
        rows = frame.dropna(subset=HOST).set_index(HOST)[scores]
        return {str(host): {str(name): float(x) for name, x in row.dropna().items()} for host, row in rows.iterrows()}


def read_meta(path: str, mapping: Mapping[str, str]) -> Meta:
    table = read_user_table(path, mapping)
    files, notes = take_file_sizes(table, posixpath.dirname(path))
    if after_run := [name for name in table.frame.columns if is_after_run(name)]:
        notes.append(f"{table.origin}: not used, because known only after a run: {listed(after_run)}")
    times = [name for name in table.frame.columns if table.frame[name].dtype.kind == "M"]
    table.frame = table.frame.drop(columns=after_run + times)
    return Meta(table, files, notes)


def join_meta(meta: Meta, sources: Sequence[Observations]) -> list[str]:
    """Adds the table's columns to the sources that share a key with it, and says what matched on neither side."""
    joins = [(source, keys) for source in sources if (keys := _choose_keys(meta.table.frame, source))]
    if not joins and meta.machines:
        return [f"{meta.table.origin}: no task ran on any of these machines, as far as the logs say"]
    if not joins:
        raise Error(_no_shared_key(meta.table, sources))
    notes = []
    for source, keys in joins:
        rows = _one_row_per_key(meta, list(keys))
        wanted = list(zip(*keys.values(), strict=True))
        position = {key: index for index, key in enumerate(rows.index)}
        matched = rows.reset_index(drop=True).reindex([position.get(key, -1) for key in wanted])
        if _describes_samples(keys, source):
            matched = matched.rename(columns={"group": SAMPLE_GROUP})
        lacking = [
            "/".join(key) or group
            for key, group in zip(wanted, source.facts["group"], strict=True)
            if key not in position
        ]
        _apply(matched.reset_index(drop=True), source, size_in_bytes=meta.table.size_in_bytes)
        on = f"{meta.table.origin}, joined on {' and '.join(keys)}"
        unused = sorted("/".join(key) for key in position.keys() - set(wanted))
        if unused and not meta.machines:
            notes.append(f"{on}: {counted(len(unused), 'row')} matched nothing in the logs: {listed(unused, 3)}")
        if lacking:
            noun = "run" if source.kind == "spark" else "task"
            notes.append(f"{on}: no row for {counted(len(lacking), noun)}: {listed(sorted(set(lacking)), 3)}")
    return notes


def _describes_samples(keys: Mapping[str, list[str]], source: Observations) -> bool:
    """Rather than applications, or whole types of task."""
    types = [set(source.facts[name]) for name in _GROUPING if name in source.facts]
    return source.kind == "task" and not any(set(values) in types for values in keys.values())


def _candidates(source: Observations) -> "dict[str, pd.Series[str]]":
    """The columns of the logs that a table may be joined on, the most specific first."""
    facts, attributes = source.facts, source.attributes
    columns = {name: facts[name] for name in _IDENTIFYING if name in facts}
    columns |= {name: attributes[name] for name in attributes.columns if attributes[name].dtype == object}
    return columns | {name: facts[name] for name in _GROUPING if name in facts}


def _choose_keys(frame: pd.DataFrame, source: Observations) -> dict[str, list[str]]:
    """For each of the table's key columns, every run's value of it. Keys are added until they tell its rows apart."""
    candidates = _candidates(source)
    by_name = [(name, name) for name in candidates if name in frame]
    by_name += [(column, "tag") for column in _TAG_COLUMNS if column in frame and "tag" in candidates]
    by_name.sort(key=lambda pair: pair[0] in _GROUPING)
    keys: dict[str, list[str]] = {}
    for column, name in by_name:
        if column not in keys and (not keys or frame.duplicated(list(keys)).any()):
            values, matches = _aligned(frame[column], candidates[name], name)
            if matches:
                keys[column] = values
    if keys:
        return keys
    text_columns = [column for column in frame.columns if frame[column].dtype == object]
    by_value = [
        (column, *_aligned(frame[column], candidates[name], name)) for column in text_columns for name in candidates
    ]
    column, values, matches = max(by_value, key=lambda found: found[2], default=("", [], 0))
    return {column: values} if matches else {}


def _aligned(theirs: "pd.Series[str]", ours: "pd.Series[str]", name: str) -> tuple[list[str], int]:
    """Our values, spelled as the table spells them where it has them, and how many of the table's were found."""
    known = set(texts(theirs)) - {None}
    values = [value or "" for value in texts(ours)]
    spelling = {value: _spelling(value, known, name) for value in set(values)}
    return [spelling[value] for value in values], len(known.intersection(spelling.values()))


def _spelling(value: str, known: set[str], name: str) -> str:
    if value in known:
        return value
    if value.isdecimal() and (plain := value.lstrip("0") or "0") in known:
        return plain
    if name == HOST:  # either side may leave out the domain
        spellings = [host for host in known if value.startswith(f"{host}.") or host.startswith(f"{value}.")]
        return spellings[0] if len(spellings) == 1 else value
    return _sample_within(value, known) if name == "tag" else value


def _sample_within(tag: str, samples: set[str]) -> str:
    """Tags often wrap the sample's name, as in `FASTQC on liver_1`. A tag that names two samples matches neither."""
    words = list(_WORD.finditer(tag))[:_MOST_WORDS]
    spans = [(first.start(), last.end()) for index, first in enumerate(words) for last in words[index:]]
    found = [(start, end) for start, end in spans if tag[start:end] in samples and not tag[start:end].isdecimal()]
    if not found:
        return tag
    start, end = max(found, key=lambda span: span[1] - span[0])
    return tag[start:end] if all(start <= other[0] and other[1] <= end for other in found) else tag


def _one_row_per_key(meta: Meta, keys: list[str]) -> pd.DataFrame:
    """A sample may have a row for each of its files. Then their sizes add up, and other columns must agree."""
    frame = meta.table.frame
    identity = pd.Series(list(zip(*(texts(frame[key]) for key in keys), strict=True)))
    complete = np.array([None not in key for key in identity], dtype=bool)
    grouped = frame.drop(columns=keys)[complete].groupby(identity[complete], sort=False)
    conflicts = grouped.nunique() > 1
    if meta.files is None and conflicts.to_numpy().any():
        row, column = np.argwhere(conflicts.to_numpy())[0]
        raise Error(
            f"{meta.table.origin}: {'/'.join(conflicts.index[row])} has several rows that differ in "
            f"{conflicts.columns[column]}; keep one row for each {' and '.join(keys)}"
        )
    rows = grouped.first().loc[:, ~conflicts.any()]
    if meta.files is not None:
        rows[_SAMPLE_BYTES] = pd.Series(meta.files)[complete].groupby(identity[complete], sort=False).agg(total_bytes)
    return rows


def _apply(matched: pd.DataFrame, source: Observations, *, size_in_bytes: bool) -> None:
    attributes, facts, groups = source.attributes, source.facts, source.facts["group"]
    for name in matched.columns:
        given = matched[name]
        if name in _GROUPING:
            for fact in facts.columns.intersection(["group", name]):
                facts[fact] = given.where(given.notna(), facts[fact])
        elif name == DATA_SIZE:
            # The user's unit may not be the log's, so the two are never mixed in a group.
            replaced = given.notna().groupby(groups).transform("any")
            attributes[name] = given.where(replaced, attributes.get(name, np.nan))
            facts.loc[replaced, "size_in_bytes"] = size_in_bytes
        else:
            attributes[name] = given.where(given.notna(), attributes[name]) if name in attributes else given
    if _SAMPLE_BYTES in matched:
        logged = attributes.get(DATA_SIZE, pd.Series(np.nan, attributes.index))
        has_own = logged.notna().groupby(groups).transform("any")
        attributes[DATA_SIZE] = logged.where(has_own, matched[_SAMPLE_BYTES])
        facts.loc[~has_own, "size_in_bytes"] = True
        attributes[_SAMPLE_BYTES] = matched[_SAMPLE_BYTES].where(has_own)


def _no_shared_key(table: UserTable, sources: Sequence[Observations]) -> str:
    examples = {
        name: values.dropna().iloc[0]
        for source in sources
        for name, values in _candidates(source).items()
        if values.notna().any() and name != "run_id"
    }
    offered = listed([f"{name} (such as {example})" for name, example in examples.items()], 6)
    return f"{table.origin} shares no key with the logs; give it a column with their {offered or 'app or task_type'}"
