"""Text tables as people and spreadsheets really save them. What is ambiguous is refused, never guessed."""

from .cells import column_key
from .table import Table, read_table

__all__ = ["Table", "column_key", "read_table"]
