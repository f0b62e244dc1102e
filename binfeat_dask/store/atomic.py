"""Writes that a kill cannot tear and a reader cannot catch half done."""

import errno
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

from binfeat_dask.errors import RunError
from binfeat_dask.store.schemas import SCHEMAS

STAGING = ".staging"
# With this file of no rows, a table can be read before it has any.
SCHEMA_FILE = "0-schema.parquet"


@contextmanager
def explaining_failure(folder: Path) -> Iterator[None]:
    """For a block that writes to a store."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RunError(f"the disk that holds {folder} is full. Free some space") from error
        cause = ": ".join(str(part) for part in (error.strerror or error, error.filename) if part)
        raise RunError(f"cannot write to {folder} ({cause}). Mend that, or move the folder") from error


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
    with explaining_failure(path.parent), replacing(path) as file:
        file.write(_as_parquet(table))


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def is_damaged(file: Path) -> bool:
    """A batch's files end in their checksum, since Parquet's readers can miss a changed byte."""
    content = file.read_bytes()
    if file.name != SCHEMA_FILE:
        return not file.stem.endswith(_checksum(content))
    try:
        return pq.read_schema(pa.BufferReader(content)).names != SCHEMAS[file.parent.name].names
    except (pa.ArrowException, OSError, ValueError):
        return True


def files_of(folder: Path, table: str) -> list[Path]:
    """In order, so the file that holds the schema is first."""
    return sorted((folder / table).glob("[!.]*.parquet"), key=lambda file: file.name)


def scored_batches(files: list[Path]) -> dict[str, Path]:
    """Each batch of scored cells has one file in `cells` and one in `predictions`, both named for it."""
    return {file.name.split("-")[1]: file for file in files if file.name.startswith("part-")}


def add_batch(folder: Path, parts: dict[tuple[str, str], pa.Table]) -> None:
    """Add files to several tables, all or none. A part's key is its table and its file name's start."""
    batch = folder / STAGING / uuid4().hex[:16]
    try:
        for (table, prefix), rows in parts.items():
            (batch / table).mkdir(parents=True, exist_ok=True)
            content = _as_parquet(rows)
            with replacing(batch / table / f"{prefix}-{batch.name}-{_checksum(content)}.parquet") as file:
                file.write(content)
    except OSError:
        shutil.rmtree(batch, ignore_errors=True)
        raise
    _move_in(folder, batch.rename(batch.with_suffix(".ready")))


def recover_batches(folder: Path) -> None:
    """Finish the batches that an ended run had committed, and drop the rest."""
    for batch in (folder / STAGING).iterdir():
        if batch.suffix == ".ready":
            _move_in(folder, batch)
        elif batch.is_dir():
            shutil.rmtree(batch)
    # Cells whose file was deleted are about to be run again, and would then have their other rows twice.
    kept = scored_batches(files_of(folder, "cells"))
    for table in ("predictions", "adjustments"):
        for name, file in scored_batches(files_of(folder, table)).items():
            if name not in kept:
                file.unlink()


def _move_in(folder: Path, batch: Path) -> None:
    for table in SCHEMAS:
        for file in (batch / table).glob("*.parquet"):
            file.rename(folder / table / file.name)
    shutil.rmtree(batch)
