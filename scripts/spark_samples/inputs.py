"""Synthetic Parquet inputs of a given size on disk."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PART_MB = 10
DIMENSIONS = 100
CUSTOMERS_PER_PART = 20_000
ORDERS_PER_PART = 200_000


def write_points(folder: Path, size_mb: int) -> None:
    """Points around overlapping centres, which K-Means cannot settle in a few iterations."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, DIMENSIONS))
    rows = PART_MB * 10**6 // (8 * DIMENSIONS)

    def points(part: int) -> dict[str, object]:
        values = random.normal(random.choice(centres, rows)).ravel()
        return {"features": pa.FixedSizeListArray.from_arrays(values, DIMENSIONS)}

    _write_parts(folder / "points", size_mb, points)


def write_orders(folder: Path, size_mb: int) -> None:
    """Orders and their customers, ten to one."""
    random = np.random.default_rng(0)
    all_customers = size_mb // PART_MB * CUSTOMERS_PER_PART

    def customers(part: int) -> dict[str, object]:
        return {
            "customer_id": np.arange(CUSTOMERS_PER_PART) + part * CUSTOMERS_PER_PART,
            "region": random.integers(50, size=CUSTOMERS_PER_PART),
            "credit": random.uniform(500, 5000, CUSTOMERS_PER_PART),
        }

    def orders(part: int) -> dict[str, object]:
        measures = ("amount", "tax", "discount", "shipping", "weight")
        return {
            "customer_id": random.integers(all_customers, size=ORDERS_PER_PART),
            **{measure: random.lognormal(3, 1, ORDERS_PER_PART) for measure in measures},
        }

    _write_parts(folder / "customers", size_mb, customers)
    _write_parts(folder / "orders", size_mb, orders)


def _write_parts(folder: Path, size_mb: int, columns: Callable[[int], dict[str, object]]) -> None:
    folder.mkdir(parents=True)
    for part in range(size_mb // PART_MB):
        table = pa.table(columns(part))
        pq.write_table(table, folder / f"part-{part:03}.parquet", compression="none", use_dictionary=False)
