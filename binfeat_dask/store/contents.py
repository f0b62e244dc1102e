"""What a store holds already, and whether a job may add to it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import versions
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.tree import cells_by_split
from binfeat_dask.store.manifest import MANIFEST, Manifest, StoredDataset
from binfeat_dask.store.places import ANY_ID, CACHE, SUMMARY
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import SCHEMAS

WAYS_OUT = "They stay readable. Name another folder with --out, or set them aside with --replace."


class StoreContents:
    """What a folder has already, if it is a store that the plans may be added to.

    The plans take the splits that it holds, so that a dataset's cells are all run on the same rows.
    """

    def __init__(self, folder: Path, plans: list[Plan]) -> None:
        self.manifest = Manifest()
        self.done: set[str] = set()
        # Dataset and pipeline of those with a finished cell, and of those with any cell.
        self.scored: set[tuple[str, ...]] = set()
        self.tried: set[tuple[str, ...]] = set()
        # How deep each fold's rankings go.
        self.ranked: dict[tuple[Any, ...], int] = {}
        if (folder / MANIFEST).exists():
            self._read(Reader(folder), plans)
        elif taken := [name for name in (*SCHEMAS, CACHE, SUMMARY) if (folder / name).exists()]:
            raise InputError(
                f"{folder} is not a store, yet holds {taken[0]!r}. Name another folder with --out."
            )
        # A cached step would pass for one made now, as a cell would.
        self.has_results = bool(self.done) or any(folder.glob(f"{CACHE}/{ANY_ID}.npz"))
        changed = self.manifest.changed_libraries() if self.has_results else {}
        if changed and any(cells for plan in plans for cells in cells_by_split(plan, self.done)):
            then = " ".join(f"{name}=={version}" for name, version in changed.items())
            now = ", ".join(f"{name} {versions()[name]}" for name in changed)
            raise InputError(
                f"the results in {folder} were made with other libraries than {now}, so this job cannot add "
                f"to them. They stay readable. Name another folder with --out, or pip install {then}."
            )
        if conflict := self.manifest.conflict(plans, self.scored):
            raise InputError(
                f"the results in {folder} were made {conflict}, so this job cannot add to them. {WAYS_OUT}"
            )

    def _read(self, reader: Reader, plans: list[Plan]) -> None:
        def rows(sql: str) -> Iterator[tuple[Any, ...]]:
            return zip(*(column.to_pylist() for column in reader.query(sql).columns), strict=True)

        reader.verify(SCHEMAS)
        self.manifest = reader.manifest
        for plan in plans:
            stored = self.manifest.datasets.get(plan.name)
            if stored and not stored.other_settings(StoredDataset.of(plan)):
                plan.splits = reader.splits(plan.name) or plan.splits
        self.done = {cell_id for (cell_id,) in rows("SELECT cell_id FROM cells WHERE status = 'ok'")}
        for *pipeline, scored in rows(
            "SELECT dataset, extractor, oversampler, classifier, bool_or(status = 'ok') "
            "FROM cells GROUP BY ALL"
        ):
            self.tried.add(tuple(pipeline))
            if scored:
                self.scored.add(tuple(pipeline))
        ranked = rows(
            "SELECT dataset, repeat, fold, selector, oversampler, max(rank) FROM features GROUP BY ALL"
        )
        self.ranked = {row[:-1]: row[-1] for row in ranked}
