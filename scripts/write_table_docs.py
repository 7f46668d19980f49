"""Writes docs/tables.md from the declarations of the tables."""

from pathlib import Path

import pyarrow as pa

from rtp.store.tables import RECORDS
from rtp_parsers.schema import Column, columns

PAGE = Path(__file__).resolve().parents[1] / "docs" / "tables.md"

INTRODUCTION = """\
# Tables

<!-- Written by scripts/write_table_docs.py. Edit the records' declarations, not this page. -->

`rtp extract LOGS... -o STORE` writes one Parquet dataset for each table. Other tools read them as they are:

```python
pandas.read_parquet("store/spark_runs")
duckdb.sql("select app, avg(runtime_s) from 'store/spark_runs/*.parquet' group by app")
spark.read.parquet("store/spark_tasks")
```

Unknown is null, never zero. Times are UTC. A column marked *after* is known only after a run, and is never a model's
input. Every table also has `bundle_id`, which leads from a row to its files in `sources`.
"""


def type_name(type_: pa.DataType) -> str:
    if pa.types.is_map(type_):
        return "map"
    if pa.types.is_list(type_):
        return f"list of {type_name(type_.value_type)}"
    return "time" if pa.types.is_timestamp(type_) else str(type_)


def row(column: Column) -> str:
    return f"| `{column.name}` | {type_name(column.type)} | {'after' if column.after_run else ''} | {column.meaning} |"


def page() -> str:
    lines = [INTRODUCTION]
    for record in RECORDS:
        lines += [f"## `{record.table}`", "", record.__doc__, "", "| Column | Type | Known | Meaning |"]
        lines += ["| --- | --- | --- | --- |", *map(row, columns(record)), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
