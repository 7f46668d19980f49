"""The systems whose logs can be read. A file belongs to the first one that recognises it."""

from .spark import reader as spark
from .system import System

SYSTEMS: tuple[System, ...] = (
    spark.SYSTEM,
)
