"""A store's table as a DataFrame."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from rtp_parsers.schema import Record

from ..store.reader import read_rows
from .frames import frame_of


def read_frame(store: str, record: type[Record], columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Lists and maps are Python lists (of pairs, for maps), and `started_at` is also given as `started_s`."""
    table = read_rows(store, record, columns)
    frame = frame_of({name: _values(table[name]) for name in table.column_names}, len(table))
    if "started_at" in frame:
        frame["started_s"] = (frame["started_at"] - pd.Timestamp(0)).dt.total_seconds()
    return frame


def _values(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_nested(column.type):
        return np.fromiter((value or () for value in column.to_pylist()), object, len(column))
    return np.asarray(column.to_numpy())
