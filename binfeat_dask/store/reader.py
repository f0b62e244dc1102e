"""Reading a store, also while a run adds to it."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from binfeat_dask.errors import InputError
from binfeat_dask.experiment.splits import splits_of
from binfeat_dask.steps.values import Split
from binfeat_dask.store.atomic import SCHEMA_FILE, files_of, is_damaged, scored_batches
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.places import SUMMARY
from binfeat_dask.store.schemas import SCHEMAS

# The folder of the panels' cells, their purpose, and the name of the latest one.
PANEL = "panel"
# Release 0.1.0 stored only notes. Of its oversamplers, these can only add rows.
_WITH_OLDER_ADJUSTMENTS = """
CREATE TEMP VIEW adjustments AS
WITH older AS (FROM cells ANTI JOIN stored_adjustments USING (cell_id) WHERE status = 'ok')
FROM stored_adjustments
UNION ALL BY NAME
SELECT cell_id, 'other' AS kind, note AS text FROM older WHERE note != ''
UNION ALL BY NAME
SELECT cell_id, 'rows_unchanged' AS kind, split_part(oversampler, '(', 1) AS step,
    'it left the rows and their weights unchanged' AS text
FROM older WHERE n_synthetic = 0 AND extractor NOT LIKE '%fit_on=resampled%' AND step IN
    ('smote', 'adasyn', 'borderline', 'safe_level', 'rsls', 'dbsmote', 'ans', 'random_over', 'smoten')
"""


class Reader:
    def __init__(self, folder: Path, part: str = "") -> None:
        """The tables of a sub-store, `part`, may stand in for the store's. Its data and settings do not."""
        self.folder, self.tables = folder, folder / part
        self.manifest = Manifest.read(self.tables)
        if part:
            self.manifest.runs = Manifest.read(folder).runs
        self._verified: set[Path] = set()

    def verify(self, tables: Iterable[str]) -> None:
        """Name a damaged file, rather than give an answer that lacks its rows or has wrong ones."""
        self._verified_files(set(tables))

    def _verified_files(self, tables: set[str]) -> dict[str, list[Path]]:
        """Cells are listed first and stored last, so each one listed has all that belongs to it."""
        listed = tables | {"cells"} if "predictions" in tables else tables
        files = {table: files_of(self.tables, table) for table in reversed(SCHEMAS) if table in listed}
        for table in sorted(tables):
            for file in files[table]:
                # A rerun deletes the files of failed cells.
                with suppress(FileNotFoundError):
                    if file not in self._verified and is_damaged(file):
                        raise InputError(
                            f"{file} is damaged. Restore it from a copy, or {_repair(table, file)}."
                        )
                    self._verified.add(file)
        if "predictions" in tables:
            predicted = scored_batches(files["predictions"])
            for batch, file in scored_batches(files["cells"]).items():
                if batch not in predicted:
                    raise InputError(
                        f"{self.tables / 'predictions' / f'part-{batch}-*.parquet'} is missing. "
                        f"Restore it from a copy, or delete {file} and run the job again."
                    )
        return files

    def splits(self, dataset: str) -> list[Split]:
        """Those that the dataset's cells were run on; none if its first run has yet to store them."""
        table = self.query("FROM splits WHERE dataset = ? ORDER BY repeat, fold", [dataset])
        if len(table):
            return [
                Split(repeat.as_py(), fold.as_py(), train.values.to_numpy(), test.values.to_numpy())
                for _, repeat, fold, train, test in zip(*table.columns, strict=True)
            ]
        # Release 0.1.0 stored only each row's folds.
        folds = self.query("SELECT folds FROM rows WHERE dataset = ? ORDER BY row", [dataset])["folds"]
        return splits_of(matrix_of(folds).T, self.manifest.datasets[dataset].seed) if len(folds) else []

    def query(self, sql: str, parameters: Any = None, *, is_users: bool = False) -> pa.Table:
        """Run SQL in which the store's tables are views. A user's has a database of its own to change."""
        while True:
            named = {table for table in SCHEMAS if table in sql.lower()}
            files = self._verified_files(named | {"cells"} if "adjustments" in named else named)
            if "summary" in sql.lower() and (self.folder / SUMMARY).exists():
                files["summary"] = [self.folder / SUMMARY]
            try:
                return _answer(files, sql, parameters, is_users)
            except duckdb.Error as error:
                if any(file.name in str(error) and not file.exists() for file in files.get("cells", ())):
                    continue
                tables = f"{', '.join(SCHEMAS)} and, once a run has ended, summary"
                raise InputError(
                    f"{error}\nThe tables are {tables}. DESCRIBE cells lists its columns."
                ) from error


def _connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False, "enable_external_file_cache": False})


@cache
def _database(process: int) -> duckdb.DuckDBPyConnection:
    """Opening one takes longer than most queries. It stays empty, since each cursor has its own views."""
    return _connect()


def _answer(files: dict[str, list[Path]], sql: str, parameters: Any, is_users: bool) -> pa.Table:
    with _connect() if is_users else _database(os.getpid()).cursor() as connection:
        connection.execute("SET enable_progress_bar = false")
        for table in {**SCHEMAS, **files} if is_users else files:
            view = "stored_adjustments" if table == "adjustments" else table
            if paths := [glob.escape(str(file.absolute())) for file in files.get(table, ())]:
                connection.register(view, connection.read_parquet(paths, hive_partitioning=False))
            else:
                # The query does not name it, or a first run has yet to make it.
                connection.register(view, SCHEMAS[table].empty_table())
        if "adjustments" in files:
            connection.execute(_WITH_OLDER_ADJUSTMENTS)
        answer = connection.sql(sql, params=parameters)
        return pa.table({}) if answer is None else answer.to_arrow_table()


def _repair(table: str, file: Path) -> str:
    if table in ("rows", "splits") or file.name == SCHEMA_FILE or file.name.startswith("failed-"):
        return "delete it and run the job again"
    if table == "features" or file.stem.count("-") < 2:
        return "run the job into another --out"
    batch = file.stem.split("-")[-2]
    return f"delete the files named *-{batch}-* in cells, predictions and adjustments and run the job again"


def matrix_of(lists: pa.ChunkedArray) -> np.ndarray:
    return lists.combine_chunks().flatten().to_numpy().reshape(len(lists), -1)
