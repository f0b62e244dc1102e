"""Writes that a kill cannot tear and a reader cannot catch half done."""

import io
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from binfeat_dask.store.schemas import SCHEMAS

STAGING = ".staging"
# With this file of no rows, a table can be read before it has any.
SCHEMA_FILE = "0-schema.parquet"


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


def _as_parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd")
    return content.getvalue()


def write_table(path: Path, table: pa.Table) -> None:
    with replacing(path) as file:
        file.write(_as_parquet(table))


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def is_damaged(file: Path) -> bool:
    """A batch's files end in their checksum, since Parquet's readers can miss a changed byte."""
    return file.name != SCHEMA_FILE and not file.stem.endswith(_checksum(file.read_bytes()))


def add_batch(folder: Path, parts: dict[tuple[str, str], pa.Table]) -> None:
    """Add files to several tables, all or none. A part's key is its table and its file name's start."""
    batch = folder / STAGING / uuid4().hex[:16]
    for (table, prefix), rows in parts.items():
        (batch / table).mkdir(parents=True, exist_ok=True)
        content = _as_parquet(rows)
        with replacing(batch / table / f"{prefix}-{batch.name}-{_checksum(content)}.parquet") as file:
            file.write(content)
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
