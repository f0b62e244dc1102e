"""A ranking with its verdicts, and their copy in `summary.parquet`, which serves while nothing changes."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from binfeat_dask.analysis.candidates import builds_ensemble
from binfeat_dask.analysis.judging import judge
from binfeat_dask.analysis.names import find_pipeline, swapped
from binfeat_dask.analysis.summary import is_micro, labels_of, remembered, summarize
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.experiment.identity import digest
from binfeat_dask.methods.registry import NONE
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.store.atomic import files_of, write_table
from binfeat_dask.store.reader import SUMMARY, Reader
from binfeat_dask.store.schemas import METADATA

# Raise it when the summary or the verdict is computed in another way.
_VERSION = 10
_SOURCES = ("cells", "predictions", "rows", "adjustments")
_VERDICTS, _SEAL = b"binfeat_verdicts", b"binfeat_seal"
CORRECTED = ("corrected", "corrected_low", "corrected_high")


class SummaryWithVerdicts(NamedTuple):
    summary: pd.DataFrame
    verdicts: list[Verdict]


def judge_store(
    reader: Reader, by: str, average: str, dataset: str | None = None, pipeline: str | None = None
) -> SummaryWithVerdicts:
    """Of one dataset or of all. The verdicts are on the winners, or else on the named pipeline."""
    summary = summarize(reader, by, average)
    summary = summary[summary["dataset"] == dataset].reset_index(drop=True) if dataset else summary
    renamed = [swapped(labels, 1, NONE) for labels in labels_of(summary[summary["unchanged"]])]
    named = find_pipeline(pipeline, labels_of(summary) + renamed) if pipeline else None
    verdicts = [
        judge(reader, name, ranking, metric_names(by), is_micro(average), named)
        for name, ranking in summary.groupby("dataset", sort=False)
    ]
    figures = np.full((len(summary), len(CORRECTED)), np.nan)
    for verdict in verdicts:
        if verdict.corrected and not named:
            figures[np.flatnonzero(summary["dataset"] == verdict.dataset)[0]] = verdict.corrected
    for column, values in zip(CORRECTED, figures.T, strict=True):
        summary.insert(summary.columns.get_loc("gain"), column, values)
    return SummaryWithVerdicts(summary, verdicts)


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
