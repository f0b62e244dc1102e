"""Which pipeline a command is about: the winner, or one that the user names."""

from binfeat_dask.analysis.names import find_pipeline
from binfeat_dask.analysis.summary import labels_of, summarize
from binfeat_dask.errors import InputError, suggest
from binfeat_dask.store.manifest import MANIFEST
from binfeat_dask.store.reader import Reader


def chosen_pipelines(
    reader: Reader, pipeline: str | None, dataset: str | None, by: str, average: str = "macro"
) -> dict[str, tuple[str, ...]]:
    """By dataset, leaving out those where it is not complete."""
    if dataset is not None and dataset not in reader.manifest.datasets:
        raise InputError(f"there is no dataset {dataset!r}. {suggest(dataset, reader.manifest.datasets)}")
    summary = summarize(reader, by, average)
    summary = summary[summary["dataset"] == dataset] if dataset else summary
    if pipeline is None:
        summary = summary[summary["rank"].eq(1).fillna(False)]
    else:
        named = find_pipeline(pipeline, labels_of(summary))
        summary = summary.loc[[labels == named for labels in labels_of(summary)]].query(
            "status == 'complete'"
        )
    if summary.empty:
        what = "no pipeline is ranked" if pipeline is None else f"{pipeline} has failed or missing folds"
        raise InputError(f"{what} in {reader.folder}. Run the job again, until it is complete.")
    return dict(zip(summary["dataset"], labels_of(summary), strict=True))


def holdout_store(reader: Reader, name: str) -> Reader | None:
    """Where the dataset's held-out rows were scored, if they were."""
    folder = reader.manifest.datasets[name].holdout
    return Reader(reader.folder / folder) if folder and (reader.folder / folder / MANIFEST).exists() else None


def complete_pipelines(reader: Reader) -> list[tuple[str, ...]]:
    summary = summarize(reader, "accuracy", "macro")
    return labels_of(summary[summary["status"] == "complete"])
