"""A dataset's latest panel, as the store keeps it."""

from collections.abc import Sequence
from typing import Self

import pandas as pd
from pydantic import BaseModel

from binfeat_dask.analysis.intervals import Estimate
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.predictions import Labels
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.data.wording import count
from binfeat_dask.errors import InputError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.reader import PANEL, Reader

MARGIN, CONFIDENCE = 0.02, 0.9
AUC = "roc_auc"
SIZES_KEY = (
    "Size is the number of columns, which each fold chose from its own training rows. Loss is the winner's "
    "corrected AUC minus this size's, on the same rows, so a negative loss is a gain. Its bound is the most "
    f"that the loss can be with 90% confidence (one-sided); a size is enough if that is under {MARGIN}. "
    "Adds names the columns that join at this size when all rows do the choosing."
)
COLUMNS_KEY = (
    "Chosen counts the folds whose own panel of this size had the column. A stand-in is another column that "
    "equals it, or has a correlation with it of 0.7 or more (positive or negative), and so might serve as "
    "well."
)


class Size(BaseModel):
    size: int
    pipeline: Labels
    roc_auc: float | None
    # The winner's corrected AUC less this, with its one-sided bounds.
    loss: float | None
    least_loss: float | None
    most_loss: float | None
    # Chosen on all rows, beyond those of the size before.
    adds: list[str] = []


class PanelColumn(BaseModel):
    column: str
    chosen: int
    folds: int
    stand_ins: str


class PanelChoice(BaseModel):
    """What `panel` last found for a dataset. The store keeps it, so that `panel` can name that model."""

    dataset: str
    winner: str
    winner_auc: Estimate
    sizes: list[Size]
    # The smallest that is shown to be as good as the winner; the smallest that seems so; the user's.
    enough: int | None
    guess: int | None
    asked: int | None
    corrected: Estimate | None
    interval: str
    columns: list[PanelColumn] = []

    @property
    def chosen(self) -> Size | None:
        return next(
            (one for one in self.sizes if one.size == (self.asked or self.enough or self.guess)), None
        )

    @property
    def by_size(self) -> pd.DataFrame:
        return pd.DataFrame(
            [(one.size, one.roc_auc, one.loss, one.most_loss, ", ".join(one.adds)) for one in self.sizes],
            columns=["size", AUC, "loss", "loss_bound", "adds"],
        ).astype(dict.fromkeys([AUC, "loss", "loss_bound"], float))

    @property
    def by_column(self) -> pd.DataFrame:
        return pd.DataFrame([one.model_dump() for one in self.columns], columns=[*PanelColumn.model_fields])

    @property
    def sentences(self) -> list[str]:
        winner = f"the winner, {self.winner} (corrected AUC {self.winner_auc.value:.3f})"
        if found := next((one for one in self.sizes if one.size == self.enough), None):
            said = [
                f"{count(found.size, 'column')} {'is' if found.size == 1 else 'are'} enough. Compared with "
                f"{winner}, the panel's AUC differs by {-(found.loss or 0):+z.3f} on the same rows. With 90% "
                f"confidence, it loses no more than {max(found.most_loss or 0, 0):.3f}."
            ]
        elif any(one.most_loss is None for one in self.sizes):
            said = [
                f"The data cannot tell how few columns match {winner}: there are too few cases or groups."
            ]
        elif all((one.least_loss or 0) > MARGIN for one in self.sizes):
            said = [
                f"No size is enough. With 90% confidence, every panel's AUC is more than {MARGIN} below "
                f"that of {winner}."
            ]
        else:
            said = [
                "The data cannot tell how few columns are enough. No panel's AUC is shown to be within "
                f"{MARGIN} of that of {winner}, though some may be."
            ]
        if (self.winner_auc.low or self.winner_auc.value) <= 0.5:
            said.insert(0, "The winner is not shown to be better than chance, so matching it means little.")
        if self.chosen is None:
            return said
        lead = "" if self.asked else " This is corrected for the choice of its size."
        if self.asked or not self.enough:
            guessed = f"the fewest whose estimated loss is under {MARGIN}. That is only a best guess"
            why = "as was asked" if self.asked else guessed
            said.append(f"The panel below has {count(self.chosen.size, 'column')}, {why}.")
        if self.corrected:
            basis = f"on {self.interval}" if self.corrected.low is not None else "very roughly"
            said.append(f"From the panel, expect an AUC of {self.corrected.text()} {basis}.{lead}")
        return said

    def is_stale(self, verdict: Verdict) -> bool:
        """Whether the store's winner is no longer the one that it was compared with."""
        return not verdict.named and verdict.corrected_auc != self.winner_auc

    def correcting(self, verdict: Verdict) -> Verdict:
        """The verdict on its pipeline, allowing for the choice of its size."""
        figures = ["corrected_auc", *["corrected"] * (verdict.by == AUC)] if self.corrected else []
        basis = "at its one-sided 90% bound" if self.enough else "as estimated, though not at its 90% bound"
        rule = f"the smallest whose loss of AUC to {self.winner} was under {MARGIN} {basis}"
        said = {"size_chosen_as": "" if self.asked else rule, "shortfall": self._shortfall()}
        return verdict.model_copy(update={"n_ranked": 1} | said | dict.fromkeys(figures, self.corrected))

    @property
    def is_enough(self) -> bool:
        return bool(self.chosen and self.chosen.most_loss is not None and self.chosen.most_loss < MARGIN)

    def _shortfall(self) -> list[str]:
        if self.is_enough or (one := self.chosen) is None:
            return []
        said = f"This panel is not shown to be as good as the winner, {self.winner}."
        if one.most_loss is not None:
            said += f" It loses {one.loss:z.3f} of AUC, and at most {one.most_loss:z.3f} with 90% confidence."
        return [said]

    def write(self, reader: Reader) -> None:
        with replacing(reader.folder / PANEL / f"{digest(self.dataset)}.json") as file:
            file.write(self.model_dump_json(indent=1).encode())

    @classmethod
    def read(cls, reader: Reader, dataset: str) -> Self | None:
        if not (path := reader.folder / PANEL / f"{digest(dataset)}.json").exists():
            return None
        try:
            choice = cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path} is damaged. Run binfeat panel again, which computes nothing twice."
            ) from error
        # Its cells are taken out when the dataset's results are replaced.
        stored = Reader(reader.folder, PANEL).manifest.datasets.get(dataset)
        return choice if stored and {one.pipeline for one in choice.sizes} <= {*stored.pipelines} else None


def find_panel(reader: Reader, name: str, datasets: Sequence[str]) -> PanelChoice | None:
    """The latest panel if `name` is the word for it, or that of a full name which only a panel has."""
    if name != PANEL:
        own = {pipeline_name(one) for each in datasets for one in reader.manifest.datasets[each].pipelines}
        wanted = "".join(name.split())
        named = (
            choice.model_copy(update={"asked": one.size, "corrected": None})
            for dataset in datasets
            if (choice := PanelChoice.read(reader, dataset))
            for one in choice.sizes
            if (full := pipeline_name(one.pipeline)) not in own and "".join(full.split()) == wanted
        )
        return next(named, None)
    found = [one for dataset in datasets if (one := PanelChoice.read(reader, dataset))]
    if len(found) > 1:
        raise InputError(f"several datasets have a panel. Name one with --dataset: {', '.join(datasets)}.")
    if not found:
        raise InputError(f"there is no panel yet. Find one with: binfeat panel {reader.folder}")
    if found[0].chosen is None:
        raise InputError(
            "binfeat panel found no size that is enough. Run it again with a --size of your choice."
        )
    return found[0]
