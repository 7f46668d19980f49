"""The rows under a header, streamed."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice

from ..errors import ParseError
from .layout import Layout, is_comment

Row = tuple[int, list[str]]


def rows_under(layout: Layout, lines: Iterable[str]) -> Iterator[Row]:
    """Each row's first line number and stripped cells, without blank rows, comments and repeats of the header."""
    reader = csv.reader(islice(lines, layout.header_end, None), delimiter=layout.separator, skipinitialspace=True)
    names, number = layout.names, layout.header_end + 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells) and not is_comment(cells[0]) and (cells[0] != names[0] or cells[: len(names)] != names):
                yield number, cells
            number = layout.header_end + reader.line_num + 1
    except csv.Error as error:
        raise ParseError(
            f"line {number}: a cell does not end ({error}). Look for a quote that is not closed"
        ) from error
