"""Tables that a program logged. Its columns are known, and it escapes neither separators nor line ends in a cell."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice

from ..errors import ParseError
from .cells import MISSING, column_key
from .layout import SAMPLE_LINES, Layout, is_comment, without_empty_end
from .rows import Row, UnclosedQuoteError, rows_under
from .table import Table

NUMBER = re.compile(r"[-+]?\d[\d.,'\u2019 \u00a0\u202f]*(?:[eE][-+]?\d+)?")

MOST_LINES_ABOVE = 12
_MOST_ATTEMPTS = 500
_LONGEST_HEADER = 4000
_BETWEEN_NAMES = re.compile(r'[^\w%" \n]+')


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What is known of one program's tables. Columns go by their `column_key`."""

    is_header: Callable[[set[str]], bool]
    shapes: Mapping[str, re.Pattern[str]]
    """What the cells of some columns look like. They tell a row from a fragment, and how to put one together."""
    free_text: Sequence[str]
    """The columns that may hold the separator, likeliest first."""
    multiline: Collection[str]
    uncut: re.Pattern[str]
    """Finds the end of a value that cannot be the start of a longer one."""


def find_header(lines: Sequence[str], dialect: Dialect) -> Layout | None:
    for number, line in enumerate(lines[:MOST_LINES_ABOVE], 1):
        if (number > 1 and line.startswith("```")) or len(line) > _LONGEST_HEADER:
            break
        separator = max(gaps := Counter(_BETWEEN_NAMES.findall(line.lstrip("# "))), key=gaps.__getitem__, default=" ")
        names = [name.strip().strip('"') for name in line.lstrip("# ").split(separator.strip(" ") or None)]
        if dialect.is_header(set(map(column_key, names))):
            return Layout(separator, without_empty_end(names), number)
    return None


class LoggedTable:
    """Streams rows as dicts of their filled cells. Rows that cannot be put together are counted, not guessed."""

    def __init__(self, layout: Layout, lines: Iterable[str], dialect: Dialect) -> None:
        self.keys = list(map(column_key, layout.names))
        self._layout, self._dialect = layout, dialect
        self._shapes = [(at, dialect.shapes[key]) for at, key in enumerate(self.keys) if key in dialect.shapes]
        self._multiline = [at for at, key in enumerate(self.keys) if key in dialect.multiline]
        self._free = [self.keys.index(key) for key in dialect.free_text if key in self.keys]
        self._n_bad, self._first_bad = 0, 0
        self._bad_end: str | None = None
        rows = self._whole_rows(self._split(self._watching_the_end(lines)))
        self._sample = list(islice(rows, SAMPLE_LINES))
        self._rest = rows

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        for number, cells in chain(self._sample, self._rest):
            yield number, {key: cell for key, cell in zip(self.keys, cells, strict=True) if cell not in MISSING}

    @property
    def is_genuine(self) -> bool:
        """False for documentation and source code that merely list the columns."""
        begins_with_names = self._layout.header_end == 1 and " " not in "".join(self._layout.names)
        return bool(self._sample) or (begins_with_names and self._n_bad <= bool(self._bad_end))

    @property
    def sample(self) -> Table:
        """The first rows, which decide how a column's numbers and dates are spelled."""
        columns = {key: [cells[at] for _, cells in self._sample] for at, key in enumerate(self.keys)}
        return Table(columns, [number for number, _ in self._sample], self._layout.separator)

    @property
    def remark(self) -> str | None:
        """What was amiss in the rows read so far."""
        bad_rows = f"left out {self._n_bad} incomplete or damaged row(s), the first on line {self._first_bad}"
        return "; ".join(filter(None, (bad_rows if self._n_bad else None, self._bad_end))) or None

    def reject(self, number: int) -> None:
        self._n_bad += 1
        self._first_bad = min(self._first_bad or number, number)

    def _watching_the_end(self, lines: Iterable[str]) -> Iterator[str]:
        separator = self._layout.separator
        for number, line in enumerate(lines, 1):
            if not line.endswith("\n") and line.strip() and number > self._layout.header_end:
                before, found, last = line.rpartition(separator)
                if last.strip() != "-" and not last.endswith('"') and not self._dialect.uncut.search(last):
                    self._bad_end = "the last line does not end, so its last value may be cut off and was not used"
                    line = before if self.keys[-1] in self._dialect.shapes else before + found + "-"
            yield line

    def _split(self, lines: Iterator[str]) -> Iterator[Row]:
        start = list(islice(lines, SAMPLE_LINES))
        if self._may_be_quoted(start):
            try:
                yield from rows_under(self._layout, chain(start, lines))
            except UnclosedQuoteError as error:
                self._bad_end = str(error)
            return
        numbered = islice(enumerate(chain(start, lines), 1), self._layout.header_end, None)
        for number, line in numbered:
            cells = list(map(str.strip, line.split(self._layout.separator)))
            if any(cells) and (self._multiline or not is_comment(cells[0])):
                yield number, cells

    def _may_be_quoted(self, start: list[str]) -> bool:
        """A table that was saved again has quotes round awkward cells. In the original, a quote is only text."""
        if len(self._layout.separator) > 1:
            return False
        if not self._multiline and self._layout.separator != "|":
            return True
        try:
            rows = list(csv.reader(start[self._layout.header_end :], delimiter=self._layout.separator))
        except csv.Error:
            return False
        has_quotes = any(line.startswith('"') or self._layout.separator + '"' in line for line in start)
        return has_quotes and all(len(row) >= len(self.keys) for row in rows[:-1] if any(row))

    def _whole_rows(self, fragments: Iterator[Row]) -> Iterator[Row]:
        for number, cells in self._joined(fragments) if self._multiline else fragments:
            if whole := next(filter(self._fits, self._readings(cells)), None):
                yield number, whole
            elif not self._is_header(number, cells):
                self.reject(number)

    def _joined(self, fragments: Iterator[Row]) -> Iterator[Row]:
        """Puts together the rows whose cells span lines."""
        leading = [(at, shape) for at, shape in self._shapes if at < self._multiline[0]]
        leading = [(at, shape) for at, shape in leading if at < min(self._free)] or leading
        first, row = 0, list[str]()
        for number, cells in fragments:
            begins = len(cells) > self._multiline[0] and all(shape.fullmatch(cells[at]) for at, shape in leading)
            if row and not (begins and (leading or len(row) >= len(self.keys))) and not self._is_header(number, cells):
                row += cells[1:]  # no multi-line cell is ever used, so its first line will do
                continue
            if row:
                yield first, row
            first, row = number, cells
        if row:
            yield first, row

    def _readings(self, cells: list[str]) -> Iterator[list[str]]:
        """The ways to make a row of the cells, if one or two of its values held the separator."""
        width, free = len(self.keys), self._free
        excess = len(cells) - width
        if excess >= 0 and not any(cells[width:]):
            yield cells[:width]
        if excess > 0:
            ones = ({at: excess} for at in free)
            twos = ({a: share, b: excess - share} for a, b in combinations(free, 2) for share in range(1, excess))
            for shares in islice(chain(ones, twos), _MOST_ATTEMPTS):
                merged = cells.copy()
                for at, share in sorted(shares.items()):
                    merged[at : at + share + 1] = [self._layout.separator.join(merged[at : at + share + 1])]
                yield merged

    def _fits(self, cells: list[str]) -> bool:
        return all(cells[at] in MISSING or shape.fullmatch(cells[at]) for at, shape in self._shapes)

    def _is_header(self, number: int, cells: list[str]) -> bool:
        keys = [column_key(cell) for cell in without_empty_end(cells)]
        if keys != self.keys and self._dialect.is_header(set(keys)):
            raise ParseError(f"line {number} begins a table with other columns. Keep each table in a file of its own")
        return keys == self.keys
