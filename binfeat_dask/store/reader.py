"""Reading a store, also while a run adds to it."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from binfeat_dask.errors import InputError
from binfeat_dask.store.files import is_damaged
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.schemas import SCHEMAS

SUMMARY = "summary.parquet"


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.read(folder)
        self._verified: set[str] = set()

    def verify(self, tables: Iterable[str]) -> None:
        """Name a damaged file, rather than give an answer that lacks its rows or has wrong ones."""
        for table in sorted(set(tables) - self._verified):
            for file in (self.folder / table).glob("[!.]*.parquet"):
                # A rerun deletes the files of failed cells.
                with suppress(FileNotFoundError):
                    if is_damaged(file):
                        raise InputError(
                            f"{file} is damaged. Restore it from a copy, or {_repair(table, file)}."
                        )
            self._verified.add(table)

    def query(self, sql: str, parameters: Any = None) -> pa.Table:
        """Run SQL in which each of the store's tables is a view."""
        self.verify(table for table in SCHEMAS if table in sql.lower())
        sources = {table: f"{table}/[!.]*.parquet" for table in SCHEMAS}
        if "summary" in sql.lower() and (self.folder / SUMMARY).exists():
            sources["summary"] = SUMMARY
        root = glob.escape(str(self.folder.resolve()))
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            try:
                connection.execute("SET enable_progress_bar = false")
                for table, pattern in sources.items():
                    # A first run makes its tables just after its manifest.
                    if table in SCHEMAS and not any(self.folder.glob(pattern)):
                        connection.from_arrow(SCHEMAS[table].empty_table()).create_view(table)
                    else:
                        connection.read_parquet(f"{root}/{pattern}", hive_partitioning=False).create_view(
                            table
                        )
                answer = connection.sql(sql, params=parameters)
                return pa.table({}) if answer is None else answer.to_arrow_table()
            except duckdb.Error as error:
                tables = f"{', '.join(SCHEMAS)} and, once a run has ended, summary"
                raise InputError(
                    f"{error}\nThe tables are {tables}. DESCRIBE cells lists its columns."
                ) from error


def _repair(table: str, file: Path) -> str:
    if table == "features" or file.stem.count("-") < 2:
        return "run the job into another --out"
    files = (
        "it"
        if table == "rows"
        else f"the files named *-{file.stem.split('-')[-2]}-* in cells and predictions"
    )
    return f"delete {files} and run the job again"
