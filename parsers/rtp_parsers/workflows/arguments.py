"""The settings among a task's arguments: short values that name no file and hold no secret."""

import re
from collections.abc import Container, Iterable, Iterator

_OPTION = re.compile(r"-([A-Za-z])([\d.]+)|--?([A-Za-z][\w.-]*)(?:[= ](.*))?|([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SETTING = re.compile(r"[-+]?(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|\w[\w+,:-]{0,39}")
_SECRET_NAME = re.compile(r"passw|passphrase|pwd|secret|token(?!s)|credential|auth(?!or)|(?:key|pass)$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20}")
_SHELL_SYNTAX = re.compile(r"\d?[<>|;&]")
_MOST_POSITIONAL = 8
_MOST_OPTIONS = 32


def is_setting(name: str, value: str) -> bool:
    return bool(_SETTING.fullmatch(value)) and not _SECRET_NAME.search(name) and not _SECRET_VALUE.search(value)


def parameters_of(arguments: Iterable[str], files: Container[str] = ()) -> dict[str, str]:
    """`-k 5 --fast=yes in.txt 100` gives k, fast and arg1. A long row of bare values is data, and is left out."""
    options: dict[str, str] = {}
    positional: list[str] = []
    for name, value in _named(arguments):
        if (name or value not in files) and is_setting(name, value):
            if not name:
                positional.append(value)
            elif len(options) < _MOST_OPTIONS:
                options[name.replace("-", "_")] = value
    if len(positional) <= _MOST_POSITIONAL:
        options |= {f"arg{place}": value for place, value in enumerate(positional, 1)}
    return options


def _named(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each value with the option before it, or with an empty name."""
    waiting = ""
    for argument in arguments:
        if _SHELL_SYNTAX.match(argument):
            break
        argument = argument.strip()
        if option := _OPTION.fullmatch(argument):
            if waiting:
                yield waiting, "true"
            waiting, *attached = (group for group in option.groups() if group is not None)
            if not attached:
                continue
            (argument,) = attached
        yield waiting, argument
        waiting = ""
    if waiting:
        yield waiting, "true"
