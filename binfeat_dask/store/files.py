"""Writes that a kill cannot tear and a reader cannot catch half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from binfeat_dask.store.schemas import SCHEMAS

STAGING = ".staging"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    # pandas skips names that start with a dot, and DuckDB those that do not end in .parquet.
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(path: Path, table: pa.Table) -> None:
    with replacing(path) as file:
        pq.write_table(table, file, compression="zstd")


def add_batch(folder: Path, parts: dict[tuple[str, str], pa.Table]) -> None:
    """Add files to several tables, all or none. A part's key is its table and its file name's start."""
    batch = folder / STAGING / uuid4().hex[:16]
    for (table, prefix), rows in parts.items():
        (batch / table).mkdir(parents=True, exist_ok=True)
        write_table(batch / table / f"{prefix}-{batch.name}.parquet", rows)
    _move_in(folder, batch.rename(batch.with_suffix(".ready")))


def recover_batches(folder: Path) -> None:
    """Finish the batches that an ended run had committed, and drop the rest."""
    for batch in (folder / STAGING).iterdir():
        if batch.suffix == ".ready":
            _move_in(folder, batch)
        elif batch.is_dir():
            shutil.rmtree(batch)


def _move_in(folder: Path, batch: Path) -> None:
    for table in SCHEMAS:
        for file in (batch / table).glob("*.parquet"):
            file.rename(folder / table / file.name)
    shutil.rmtree(batch)
