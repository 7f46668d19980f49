"""Predicting a whole table of cases, of any number of groups."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns import RUNTIME_UNITS, standard_names
from .errors import Error
from .history.file_sizes import Files, take_file_sizes, total_bytes
from .history.frames import UserTable, as_user_table, read_user_table
from .history.meta import SAMPLE_COLUMNS, SAMPLE_GROUP
from .history.table import UNNAMED_GROUP, group_names
from .models.data import CORES, DATA_SIZE

if TYPE_CHECKING:
    from .predictor import Predictor

_COLUMNS = ["name", CORES, DATA_SIZE, "predicted_s", "low_s", "high_s", "method", "warnings"]
_PARTS_OF_A_SAMPLE = ["lane", "flowcell", "unit", "unit_name", "run_id", "run_accession"]


def predict_frame(predictor: "Predictor", frame: pd.DataFrame, confidence: float) -> pd.DataFrame:
    table = as_user_table(frame, predictor.columns, lambda name: name not in RUNTIME_UNITS)
    return predict_table(predictor, table, confidence).set_axis(frame.index)


def predict_table(predictor: "Predictor", table: UserTable, confidence: float) -> pd.DataFrame:
    rows_of = defaultdict(list)
    for name, rows in table.frame.groupby(group_names(table.frame)).indices.items():
        unnamed = name == UNNAMED_GROUP and name not in predictor.groups
        rows_of[predictor.group(None if unnamed else str(name)).name].append(rows)
    answers = [_answers(predictor, name, table, np.concatenate(rows), confidence) for name, rows in rows_of.items()]
    return pd.concat(answers).sort_index() if answers else pd.DataFrame(columns=_COLUMNS)


def read_cases(path: str, mapping: Mapping[str, str], fixed: Mapping[str, object]) -> tuple[UserTable, list[str]]:
    """A table of cases with the `fixed` values in every row, and notes on it. Columns of file paths give sizes."""
    table = read_user_table(path, mapping)
    if table.frame.empty:
        raise Error(f"{table.origin} holds no case")
    files, notes = take_file_sizes(table, posixpath.dirname(path))
    if files is not None and DATA_SIZE not in table.frame:
        table = _with_sizes(table, files)
        if len(table.frame) < len(files):
            notes.append(f"{table.origin}: the rows of one sample are one case, with the size of all their files")
    if "group" in fixed:
        table.frame = table.frame.rename(columns={"group": SAMPLE_GROUP})
    for name, value in zip(standard_names(fixed, mapping), fixed.values(), strict=True):
        table.frame[name] = value  # type: ignore[call-overload]
    return table, notes


def named_groups(table: UserTable) -> list[str | None]:
    return [None if name == UNNAMED_GROUP else name for name in group_names(table.frame).unique()]


def _with_sizes(table: UserTable, files: list[Files]) -> UserTable:
    """As in training, a sample with a row for each of its lanes is one case, with all of its files."""
    frame, case = table.frame, pd.Series(range(len(files)))
    if any(name in frame and frame[name].notna().all() for name in SAMPLE_COLUMNS):
        telling = [name for name in frame.columns if name not in _PARTS_OF_A_SAMPLE]
        case = frame.groupby(telling, dropna=False, sort=False).ngroup()
    first = ~case.duplicated().to_numpy()
    sizes = case[first].map(pd.Series(files).groupby(case).agg(total_bytes))
    sized = frame[first].assign(**{DATA_SIZE: sizes}).reset_index(drop=True)
    return replace(table, frame=sized, row_names=table.row_names[first])


def _answers(
    predictor: "Predictor", name: str, table: UserTable, rows: NDArray[np.intp], confidence: float
) -> pd.DataFrame:
    group = predictor.groups[name]
    columns = {str(name): column.to_numpy() for name, column in table.frame.iloc[rows].items()}
    cases = predictor.cases(group, len(rows), columns, lambda row: table.where(rows[row]))
    return pd.DataFrame(group.answer(cases, confidence).columns(), index=rows)
