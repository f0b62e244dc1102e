"""The copy of a ranking and its verdicts in `summary.parquet`, which serves while nothing changes."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from binfeat_dask.analysis.judging import SummaryWithVerdicts
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.experiment.identity import digest
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.store.atomic import files_of, write_table
from binfeat_dask.store.jobs import builds_ensemble, remembered
from binfeat_dask.store.places import SUMMARY
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import METADATA

# Raise it when the summary or the verdict is computed in another way.
_VERSION = 12
_SOURCES = ("cells", "predictions", "rows", "adjustments")
_VERDICTS, _SEAL = b"binfeat_verdicts", b"binfeat_seal"


def state_of(reader: Reader, by: str, average: str) -> str:
    """Changes with all that the summary depends on. A file's name ends in the checksum of its content."""
    reader.verify(_SOURCES)
    files = [sorted(file.name for file in files_of(reader.tables, table)) for table in _SOURCES]
    datasets = [
        (
            name,
            stored.model_dump(),
            remembered(reader.manifest, "cutoff", name),
            builds_ensemble(reader.manifest, name),
        )
        for name, stored in reader.manifest.datasets.items()
    ]
    return digest(_VERSION, metric_names(by), average, datasets, files)


def _seal(state: str, summary: pd.DataFrame, verdicts: bytes) -> bytes:
    """It covers the content too, since Parquet's readers can miss a changed byte."""
    return digest(state, summary.to_csv(), verdicts.decode()).encode()


def keep(reader: Reader, state: str, judgement: SummaryWithVerdicts) -> None:
    table = pa.Table.from_pandas(judgement.summary, preserve_index=False)
    verdicts = json.dumps([verdict.model_dump() for verdict in judgement.verdicts]).encode()
    ours = {_VERDICTS: verdicts, _SEAL: _seal(state, judgement.summary, verdicts)}
    write_table(
        reader.folder / SUMMARY, table.replace_schema_metadata(table.schema.metadata | METADATA | ours)
    )


def recall(reader: Reader, state: str) -> SummaryWithVerdicts | None:
    """None if the file is absent, damaged or out of date."""
    try:
        with (reader.folder / SUMMARY).open("rb") as file:
            table = pq.ParquetFile(file).read()
        summary, metadata = table.to_pandas(), table.schema.metadata
        if metadata[_SEAL] != _seal(state, summary, metadata[_VERDICTS]):
            return None
        return SummaryWithVerdicts(summary, [Verdict(**fields) for fields in json.loads(metadata[_VERDICTS])])
    except Exception:
        return None
