"""The cells that failed or were adjusted."""

import pandas as pd

from binfeat_dask.data.wording import count
from binfeat_dask.report.blocks import PageTable, Part, Text, first_of
from binfeat_dask.report.dataset_results import DatasetResults

_MOST_NOTES = 200


def cells_part(dataset: DatasetResults, status: pd.Series) -> Part:
    said = (
        f"A cell is one pipeline fitted and scored on one fold. Of {count(status['total'], 'cell')}, "
        f"{status['done']:,} are done, {status['failed']:,} failed and {status['remaining']:,} are still to "
        "run."
    )
    if n_stopped := status.get("stopped"):
        said += (
            f" The other {n_stopped:,} were skipped, because the race stopped their pipelines early for "
            "being behind."
        )
    notes = dataset.reader.query(
        "SELECT CASE status WHEN 'ok' THEN 'adjusted' ELSE status END AS outcome, note, count(*) AS cells, "
        "count(DISTINCT (extractor, oversampler, classifier)) AS pipelines, "
        "min(concat_ws('+', extractor, oversampler, classifier)) AS example "
        "FROM cells WHERE dataset = ? AND note != '' GROUP BY status, note "
        "ORDER BY status = 'ok', cells DESC, note",
        [dataset.name],
    ).to_pandas()
    title = "Failed and adjusted cells"
    if notes.empty:
        return Part(title, [Text([said])] if status["done"] < status["total"] else [])
    first = notes.head(_MOST_NOTES)
    first = first.assign(note=first["note"].map(dataset.redactor.note))
    caption = f"What went wrong, or what a method changed in order to run{first_of(notes, _MOST_NOTES)}."
    return Part(title, [Text([said]), PageTable.of("notes", caption, first)])
