"""sacct's default layout: padded columns under a row of dashes."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...tabular.logged import MOST_LINES_ABOVE

_SEPARATOR = "\x1f"
_RULER = re.compile(r" *-+(?: +-+)+\s*")
_CUT_HEADERS = {"TimelimitR": "TimelimitRaw"}


def find_ruler(lines: Sequence[str]) -> int | None:
    return next((at for at, line in enumerate(lines[:MOST_LINES_ABOVE]) if at and _RULER.fullmatch(line)), None)


def delimited(lines: Iterable[str], ruler_at: int, ruler: str) -> Iterator[str]:
    """The same lines with a separator between their cells, and rulers blank."""
    spans = [slice(*dashes.span()) for dashes in re.finditer("-+", ruler)]
    header: list[str] = []
    for at, line in enumerate(lines):
        if at < ruler_at - 1 or _RULER.fullmatch(line):
            yield "\n"
        elif at == ruler_at - 1 or line.split() == header:
            header = line.split()
            yield _SEPARATOR.join(_CUT_HEADERS.get(name, name) for name in header) + "\n"
        else:
            padded = line.encode()  # sacct counts bytes
            is_whole = line.endswith("\n") or len(padded) >= spans[-1].stop
            cells = (padded[span].decode(errors="ignore") for span in spans if is_whole or span.stop <= len(padded))
            yield _SEPARATOR.join(cells) + "\n"
