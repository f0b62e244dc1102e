"""What each step adds, as tables of tests: within each dataset, and across datasets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binfeat_dask.analysis import best_extractor, findings
from binfeat_dask.analysis.contrasts import ALL, Contrast, FoldScores
from binfeat_dask.analysis.names import find_pipeline, pipeline_name
from binfeat_dask.analysis.significance import (
    ALPHA,
    FoldTest,
    corrected_t_test,
    friedman,
    holm,
    smallest_detectable,
    wilcoxon,
)
from binfeat_dask.analysis.summary import is_micro
from binfeat_dask.errors import InputError
from binfeat_dask.metrics.definitions import metric_names
from binfeat_dask.metrics.scores import TIE_DECIMALS
from binfeat_dask.model.ensemble import ENSEMBLE
from binfeat_dask.store.jobs import builds_ensemble
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE

_TEST = (*FoldTest._fields, "p_holm", "finding")
_COLUMNS = {
    "pair": ("dataset", "first", "second", "first_score", "second_score", *_TEST),
    "effects": ("dataset", "axis", "level", "over", "pairs", *_TEST),
    "interaction": (
        *("dataset", "extractor", "oversampler", "extractor_alone", "oversampler_alone", "together"),
        *_TEST,
    ),
    "novelty": ("dataset", "extractor", "novel_without", "novel_with", "p_rise", *_TEST),
    "best_extractor": best_extractor.COLUMNS,
    "wilcoxon": (
        "axis",
        "level",
        "over",
        "datasets",
        "wins",
        "losses",
        "difference",
        "p",
        "p_holm",
        "finding",
    ),
    "friedman": ("axis", "level", "datasets", "mean_rank", "statistic", "p", "p_holm"),
    "power": ("dataset", "pipelines", "incomplete", "raced", "folds", "tests", "detectable"),
}
Records = list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Comparison:
    """A positive difference is a gain, for the Brier score too."""

    by: str
    rope: float
    # By name. Two named pipelines give `pair`, `wilcoxon` and `power`; a whole grid gives all but `pair`.
    tables: dict[str, pd.DataFrame]

    @cached_property
    def sentences(self) -> dict[str | None, list[str]]:
        """The findings as plain text, for each dataset and, under None, across datasets."""
        names = self.tables["power"]["dataset"]
        said: dict[str | None, list[str]] = {name: findings.of_dataset(self.of(name)) for name in names}
        return said | ({None: findings.across(self.of(None))} if len(names) > 1 else {})

    def of(self, dataset: str | None) -> dict[str, pd.DataFrame]:
        """One dataset's part of the tables, or with None the tables across datasets."""
        if dataset is None:
            return {name: table for name, table in self.tables.items() if "dataset" not in table}
        return {
            name: table[table["dataset"] == dataset].drop(columns="dataset")
            for name, table in self.tables.items()
            if "dataset" in table
        }


def compare_store(reader: Reader, pipelines: Sequence[str], by: str, average: str, rope: float) -> Comparison:
    names, micro = metric_names(by), is_micro(average)
    if not 0 <= rope < np.inf:
        raise InputError(
            f"the rope cannot be {rope}. Give --rope the largest difference that is too small to matter, "
            "such as 0.01."
        )
    if len(pipelines) not in (0, 2):
        raise InputError(
            f"name two pipelines or none, not {len(pipelines)}: as in pca+smote+rf none+none+rf."
        )
    known = [labels for stored in reader.manifest.datasets.values() for labels in stored.pipelines]
    known += [ENSEMBLE for name in reader.manifest.datasets if builds_ensemble(reader.manifest, name)]
    pair = [find_pipeline(text, known) for text in pipelines]
    parts = ["pair"] if pair else ["effects", "interaction", "novelty", "best_extractor", "friedman"]
    records: dict[str, Records] = {name: [] for name in _COLUMNS if name in (*parts, "wilcoxon", "power")}
    level_means = []
    for name in reader.manifest.datasets:
        grid = FoldScores.read(reader, name, names, micro, ENSEMBLE in pair)
        grid = replace(grid, raced=grid.raced & {*pair}) if pair else grid.unraced
        tested = _test_together(grid, _pair(grid, *pair) if pair else _questions(grid, rope), rope)
        for table, rows in tested.items():
            records[table] += rows
        if not pair and grid.pipelines:
            records["best_extractor"] += best_extractor.best_extractors(reader, grid, names, micro)
            level_means.append([grid.level_means(axis) for axis in range(len(PIPELINE))])
    if pair and not records["pair"]:
        raise InputError(
            f"{' and '.join(map(pipeline_name, pair))} are not both complete on any dataset. "
            "Finish the run, with --complete if a race stopped one, or name pipelines that "
            "'binfeat summary' ranks."
        )
    records["wilcoxon"] = _wilcoxon(records)
    if not pair:
        records["friedman"] = _friedman(level_means)
    tables = {name: pd.DataFrame(rows, columns=_COLUMNS[name]) for name, rows in records.items()}
    return Comparison("+".join(names), rope, tables)


def _pair(grid: FoldScores, first: tuple[str, ...], second: tuple[str, ...]) -> dict[str, list[Contrast]]:
    if first not in grid.scores or second not in grid.scores:
        return {}
    names = {"first": pipeline_name(first), "second": pipeline_name(second)}
    scores = {"first_score": grid.pooled[first], "second_score": grid.pooled[second]}
    return {"pair": [Contrast(names | scores, grid.scores[first] - grid.scores[second])]}


def _questions(grid: FoldScores, rope: float) -> dict[str, list[Contrast]]:
    novelty = list(grid.novelty())
    # These are about rows, not scores, so they are a family of their own.
    rises = _holm_once([corrected_t_test(rise, grid.n_folds, rope) for _, rise in novelty])
    for (contrast, _), p in zip(novelty, rises, strict=True):
        contrast.about["p_rise"] = p
    return {
        "effects": list(grid.effects()),
        "interaction": list(grid.interactions()),
        "novelty": [contrast for contrast, _ in novelty],
    }


def _distinct(tests: list[FoldTest]) -> tuple[np.ndarray, np.ndarray]:
    """Each different test's first position, and which of them each test is. Tables may ask the same thing."""
    figures = np.array([(test.difference, test.low, test.p) for test in tests]).reshape(-1, 3)
    keys = np.nan_to_num(figures, nan=np.inf).round(TIE_DECIMALS) + 0.0
    return np.unique(keys, axis=0, return_index=True, return_inverse=True)[1:]


def _holm_once(tests: list[FoldTest]) -> np.ndarray:
    first, which = _distinct(tests)
    return holm(np.array([test.p for test in tests])[first])[which.ravel()]


def _test_together(grid: FoldScores, questions: dict[str, list[Contrast]], rope: float) -> dict[str, Records]:
    """All of a dataset's tests are one family, so that reading every table adds no false claims."""
    asked = [(table, contrast) for table, contrasts in questions.items() for contrast in contrasts]
    tests = [corrected_t_test(contrast.differences, grid.n_folds, rope, grid.worth) for _, contrast in asked]
    records: dict[str, Records] = {table: [] for table in questions}
    for (table, contrast), test, p in zip(asked, tests, _holm_once(tests), strict=True):
        finding = _finding(test.difference, p)
        # Folds that are all alike leave no spread to judge equivalence by, unless nothing differs at all.
        if finding == "unclear" and test.p_equivalent >= 1 - ALPHA and (test.p == 1 or np.isfinite(test.t)):
            finding = "equivalent"
        row = {"dataset": grid.name, **contrast.about, **test._asdict()}
        # With so few degrees of freedom, an interval spans nearly all that is possible.
        row |= {"low": np.nan, "high": np.nan} if test.folds < findings.FEW_FOLDS else {}
        records[table].append(row | {"p_holm": p, "finding": finding})
    made = [tests[at] for at in _distinct(tests)[0] if not np.isnan(tests[at].p)]
    reaches = [smallest_detectable(test, len(made)) for test in made if np.isfinite(test.t)]
    power = {
        "dataset": grid.name,
        "pipelines": len(grid.summary),
        "incomplete": len(grid.summary) - len(grid.raced | grid.scores.keys()),
        "raced": len(grid.raced),
        "folds": max((test.folds for test in tests), default=0),
        "tests": len(made),
        "detectable": np.median(reaches) if reaches else np.nan,
    }
    return records | {"power": [power]}


def _finding(direction: float, p: float) -> str | None:
    if np.isnan(p):
        return None
    return "unclear" if p >= ALPHA else "better" if direction > 0 else "worse"


def _wilcoxon(within: dict[str, Records]) -> Records:
    """Of each dataset's mean difference."""
    asked = [(("pipeline", row["first"], row["second"]), row) for row in within.get("pair", [])]
    asked += [((row["axis"], row["level"], row["over"]), row) for row in within.get("effects", [])]
    overall = [row for row in within.get("interaction", []) if row["extractor"] == ALL]
    asked += [(("interaction", ALL, "each alone"), row) for row in overall]
    found: dict[tuple[str, ...], list[float]] = {}
    for about, row in asked:
        if not np.isnan(row["difference"]):
            found.setdefault(about, []).append(round(row["difference"], TIE_DECIMALS))
    several = {key: np.array(values) for key, values in found.items() if len(values) > 1}
    p = np.array([wilcoxon(values) for values in several.values()])
    records = []
    for (key, values), plain, adjusted in zip(several.items(), p, holm(p), strict=True):
        # The side with more of the ranks, which a single large difference can set against the mean.
        direction = pd.Series(np.abs(values[values != 0])).rank() @ np.sign(values[values != 0])
        counts = (len(values), int((values > 0).sum()), int((values < 0).sum()))
        figures = (*key, *counts, values.mean(), plain, adjusted, _finding(direction, adjusted))
        records.append(dict(zip(_COLUMNS["wilcoxon"], figures, strict=True)))
    return records


def _friedman(level_means: list[list[dict[str, float]]]) -> Records:
    """Of the levels that every dataset has."""
    tables = {
        name: pd.DataFrame([means[axis] for means in level_means if means[axis]]).dropna(axis=1)
        for axis, name in enumerate(PIPELINE)
    }
    tables = {name: table for name, table in tables.items() if len(table) > 1 and table.shape[1] > 2}
    tests = [friedman(table.to_numpy()) for table in tables.values()]
    adjusted = holm(np.array([p for *_, p in tests]))
    return [
        dict(zip(_COLUMNS["friedman"], (name, level, len(table), rank, statistic, p, p_holm), strict=True))
        for (name, table), (ranks, statistic, p), p_holm in zip(tables.items(), tests, adjusted, strict=True)
        for rank, level in sorted(zip(ranks, table.columns, strict=True))
    ]
