"""A ranking as it is shown: its first rows, their notes, and selectors against their sizes."""

import pandas as pd

from binfeat_dask.errors import InputError
from binfeat_dask.metrics.definitions import metric_names, score_of
from binfeat_dask.metrics.scores import TIE_DECIMALS
from binfeat_dask.store.manifest import Manifest

RANKING_KEY = (
    "SD is the standard deviation over folds. Gain is the improvement on the same classifier with no "
    "extractor and no oversampler. In this ranking, sensitivity, accuracy and the like use each "
    "classifier's own cut-off, and the Brier score uses its own probabilities, before recalibration."
)


def best(summary: pd.DataFrame, top: int) -> pd.DataFrame:
    """Each dataset's first `top` ranked pipelines, and as many others, leaving out those that repeat one."""
    summary = summary[summary["rank"].notna() | ~summary["unchanged"]]
    return summary.groupby([summary["dataset"], summary["rank"].isna()], sort=False).head(top)


def remarks(summary: pd.DataFrame, by: str) -> pd.Series:
    """For each pipeline, what a reader of its figures must know."""
    notes = summary["adjusted"].map(lambda n: f"adjusted in {n:,} fold{'s' * (n > 1)}" if n else "")
    for row in summary[summary["status"] == "stopped"].itertuples():
        own = "no score" if pd.isna(row.race_score) else f"{row.race_score:.3f}"
        notes[row.Index] = f"after {row.stopped_after}: {own} against the leader's {row.leader_score:.3f}"
    ranked = summary[summary["rank"].notna()]
    score = score_of(ranked, metric_names(by)).round(TIE_DECIMALS)
    is_outscored = score < score.groupby(ranked["dataset"]).shift(-1)
    notes[ranked.index[is_outscored]] = "ranked with a head start of one standard error"
    return notes.mask(summary["unchanged"], "the oversampler changed nothing")


def by_size(summary: pd.DataFrame, manifest: Manifest, by: str) -> pd.DataFrame:
    """One metric, with a row for each classifier, oversampler and selector and a column for each `k`."""
    sized = {}
    for extractor in summary["extractor"].unique():
        steps = manifest.chains.get(extractor, [])
        if first := next((step for step in steps if step.k), None):
            label = ">".join(str(step.selector) if step is first else step.label for step in steps)
            sized[extractor] = (label, first.k)
    if not sized:
        raise InputError("the layout 'sizes' is for selectors, and this grid has none. Leave --layout out.")
    summary = summary[summary["extractor"].isin(sized)]
    selector, k = zip(*summary["extractor"].map(sized), strict=True)
    value = summary["+".join(metric_names(by))].where(summary["status"] == "complete")
    rows = ["dataset", "classifier", "oversampler", "selector"]
    # A selector's default k may also have been spelled out.
    points = summary.assign(selector=selector, k=k, value=value).drop_duplicates([*rows, "k"])
    table = points.pivot(index=rows, columns="k", values="value")
    return table.rename(columns="k={}".format).rename_axis(columns=None).reset_index()
