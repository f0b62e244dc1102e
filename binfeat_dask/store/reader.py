"""Reading a store, also while a run adds to it."""

import glob
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from binfeat_dask.errors import InputError
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.schemas import SCHEMAS

SUMMARY = "summary.parquet"


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.read(folder)

    def query(self, sql: str, parameters: Any = None) -> pa.Table:
        """Run SQL in which each of the store's tables is a view."""
        sources = {table: f"{table}/*.parquet" for table in SCHEMAS}
        if (self.folder / SUMMARY).exists():
            sources["summary"] = SUMMARY
        root = glob.escape(str(self.folder.resolve()))
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            try:
                connection.execute("SET enable_progress_bar = false")
                for table, pattern in sources.items():
                    connection.read_parquet(f"{root}/{pattern}", hive_partitioning=False).create_view(table)
                answer = connection.sql(sql, params=parameters)
                return pa.table({}) if answer is None else answer.to_arrow_table()
            except duckdb.Error as error:
                raise InputError(self._explain(error, list(sources))) from error

    def _explain(self, error: duckdb.Error, tables: list[str]) -> str:
        import pyarrow.parquet as pq

        if not isinstance(error, duckdb.CatalogException | duckdb.BinderException | duckdb.ParserException):
            for file in (file for table in SCHEMAS for file in (self.folder / table).glob("*.parquet")):
                try:
                    pq.ParquetFile(file).scan_contents()
                except (OSError, pa.ArrowException):
                    return (
                        f"{file} is damaged. Restore it from a copy, or run the job again into another --out."
                    )
        return f"{error}\nThe tables are: {', '.join(tables)}. DESCRIBE cells lists one's columns."
