"""Python values, as Snakemake prints them into its logs. They are parsed, never evaluated."""

import ast
import re
import warnings

from ...limits import MAX_LITERAL_CHARACTERS

Scalar = str | int | float

# `<TBD>` and `<function f at 0x1>` are no Python, and would cost the whole dict.
_OBJECT = re.compile(r": <[^<>]*>")


def scalars_of(value: object) -> dict[str, Scalar] | None:
    """The strings, numbers and booleans in a dict or in the text of one, or None if it is neither."""
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if isinstance(item, Scalar)}
    node = _parsed(value) if isinstance(value, str) else None
    if not isinstance(node, ast.Dict):
        return None
    items = zip(map(_scalar, node.keys), map(_scalar, node.values), strict=True)
    return {key: item for key, item in items if isinstance(key, str) and item is not None}


def _parsed(text: str) -> ast.expr | None:
    if len(text) > MAX_LITERAL_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_OBJECT.sub(": None", text), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last is the parser's own depth limit
        return None


def _scalar(node: ast.expr | None) -> Scalar | None:
    match node:
        case ast.Constant(str() as text):
            return text.encode(errors="replace").decode()
        case ast.Constant(int() | float() as number) if abs(number) < 2**63:
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)) if abs(number) < 2**63:
            return -number
    return None
