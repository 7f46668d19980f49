"""Finding a group or machine by the name that a user typed."""

import difflib
from collections.abc import Collection

from .errors import Error
from .units import listed


def resolve(name: str | None, names: Collection[str], what: str = "application or task type") -> str:
    """The one that is meant. Letter case may differ, and a leading `workflow/` or `SCOPE:` may be left out."""
    if name is None:
        if len(names) == 1:
            return next(iter(names))
        raise Error(f"name the {what}: {listed(sorted(names), 10)}")
    if name in names:
        return name
    typed = name.casefold()
    matches = [known for known in names if known.casefold() == typed] or [
        known for known in names if known.casefold().endswith((f"/{typed}", f":{typed}", f".{typed}"))
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Error(f"{name!r} could be {listed(sorted(matches), 10)}; give the full name")
    if not names:
        raise Error(f"there is no {what} named {name!r}, and none is known")
    nearest = sorted(names, key=lambda known: (-_likeness(typed, known.casefold()), known))
    raise Error(f"there is no {what} named {name!r}; the nearest are {', '.join(nearest[:3])}")


def _likeness(typed: str, known: str) -> float:
    spellings = known, known.rpartition("/")[2], known.rpartition(":")[2]
    return (typed in known) + max(difflib.SequenceMatcher(None, typed, spelling).ratio() for spelling in spellings)
