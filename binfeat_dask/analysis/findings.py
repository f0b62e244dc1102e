"""A comparison's tables in plain words. Only what survives Holm's adjustment is claimed."""

from typing import Any

import pandas as pd

from binfeat_dask.analysis.contrasts import ALL
from binfeat_dask.analysis.significance import ALPHA, fewest_datasets
from binfeat_dask.text import first_few

CLAIMS = ("better", "worse")
# Below these, t must be over 2.8 before any adjustment, and over 5 after one for a handful of tests.
FEW_FOLDS = 5
# Below these, the chi-square distribution is a rough guide to Friedman's statistic.
_FEW_DATASETS = 10
_MOST_NAMED = 8

Tables = dict[str, pd.DataFrame]


def of_dataset(tables: Tables) -> list[str]:
    power = next(tables["power"].itertuples())
    said = [_of_pair(row) for row in tables["pair"].itertuples()] if "pair" in tables else _of_grid(tables)
    if power.raced:
        lead = (
            "A pipeline that lasted to the end of a race was kept for doing well, so its score may be too "
            "good."
            if "pair" in tables
            else (
                f"The {power.raced:,} pipelines that raced are left out, since only those that did well "
                "were finished."
            )
        )
        said.insert(0, f"{lead} For a fair test, run the job with --complete.")
    if power.incomplete and "pair" not in tables:
        said.append(f"Incomplete, and so left out: {power.incomplete:,} of {power.pipelines:,} pipelines.")
    if not power.tests:
        return [
            *said,
            "Nothing can be tested. A test needs two complete pipelines, which you name or which differ in "
            "one step, and at least two folds in which the metric is defined.",
        ]
    tests = f"{power.folds:,} folds and {power.tests:,} test{'s' * (power.tests > 1)}"
    if pd.notna(power.detectable):
        said.append(f"With {tests}, a difference under about {power.detectable:.3f} would go unnoticed.")
    if power.folds < FEW_FOLDS:
        said.append(
            f"{power.folds} folds are too few to give an interval, or to detect anything but a huge "
            "difference. Run the job with more --folds or --repeats."
        )
    return said


def _figure(row: Any) -> str:
    interval = f"95% interval {row.low:+.3f} to {row.high:+.3f}, " if pd.notna(row.low) else ""
    return f"{row.difference:+.3f}, {interval}adjusted p {row.p_holm:.2g}"


def _of_pair(row: Any) -> str:
    if pd.isna(row.finding):
        return f"{row.first} and {row.second} cannot be compared in this metric."
    relation = {
        "better": "does better than",
        "worse": "does worse than",
        "equivalent": "is equivalent to",
        "unclear": "cannot be told apart from",
    }[row.finding]
    return (
        f"{row.first} {relation} {row.second} ({_figure(row).replace('adjusted ', '')}). This test is valid "
        "only if you chose the pair before you saw the ranking."
    )


def _of_effects(effects: pd.DataFrame) -> list[str]:
    said = []
    for (axis, over), rows in effects[effects["finding"].notna()].groupby(["axis", "over"], sort=False):
        sides = []
        for finding in CLAIMS:
            claimed = rows[rows["finding"] == finding].itertuples()
            if names := [f"{row.level} ({row.difference:+.3f})" for row in claimed]:
                sides.append(
                    f"{first_few(names, _MOST_NAMED)} {'do' if len(names) > 1 else 'does'} {finding}"
                )
        said.append(
            f"{axis.capitalize()}s, compared with {over}: {'; '.join(sides) or 'no difference is shown'}."
        )
    return said


def _of_grid(tables: Tables) -> list[str]:
    said = _of_effects(tables["effects"]) + _of_interaction(tables["interaction"])
    said += [_of_novelty(row) for row in tables["novelty"].head(1).itertuples()]
    for row in tables["best_extractor"].head(1).itertuples():
        corrected = f"; corrected for the luck of being chosen, that is {row.corrected:+.3f}" * bool(
            pd.notna(row.corrected)
        )
        if pd.notna(row.corrected_low):
            corrected += f" (95% interval {row.corrected_low:+.3f} to {row.corrected_high:+.3f})"
        said.append(
            f"Compared with no extraction, the best extractor changes the score by {row.gain:+.3f} on "
            f"average{corrected}."
        )
    return said


def _of_interaction(table: pd.DataFrame) -> list[str]:
    if table.empty or pd.isna(table["finding"].iloc[0]):
        return []
    overall = next(table.itertuples())
    lead = {
        "better": (
            "Extraction and oversampling interact: together they add more than the sum of what each adds "
            "alone"
        ),
        "worse": (
            "Extraction and oversampling interact: together they add less than the sum of what each adds "
            "alone"
        ),
    }.get(overall.finding, "Over the whole grid, no interaction of extraction and oversampling is shown")
    said = [
        f"{lead} ({_figure(overall)}). Extraction alone changes the score by "
        f"{overall.extractor_alone:+.3f}, oversampling alone by {overall.oversampler_alone:+.3f}, and both "
        f"together by {overall.together:+.3f}."
    ]
    claimed = table[table["finding"].isin(CLAIMS) & (table["extractor"] != ALL)]
    if names := [
        f"{row.extractor} with {'oversampling' if row.oversampler == ALL else row.oversampler} "
        f"({row.difference:+.3f})"
        for row in claimed.itertuples()
    ]:
        said.append(f"An interaction is shown for {first_few(names, _MOST_NAMED)}.")
    return said


def _of_novelty(row: Any) -> str:
    counts = f"{row.novel_without:,.1f} per fold without it and {row.novel_with:,.1f} with it"
    change = "raises" if row.novel_with > row.novel_without else "lowers"
    verb = change if row.p_rise < ALPHA else "is not shown to change"
    rise = (
        f"Extraction {verb} the number of novel synthetic rows (those that an oversampler adds and that are "
        f"not copies): {counts}."
    )
    if pd.isna(row.finding):
        return rise
    gain = {"better": "gains more", "worse": "gains less"}.get(row.finding, "is not shown to gain more")
    return (
        f"{rise} In the pipelines where that number rose, oversampling {gain} than it does without "
        f"extraction ({_figure(row)})."
    )


def across(tables: Tables) -> list[str]:
    signed = tables["wilcoxon"]
    if signed.empty:
        return ["No two datasets share a comparison, so nothing is tested across them."]
    said = []
    n_datasets, needed = signed["datasets"].max(), fewest_datasets(len(signed))
    if n_datasets < needed:
        said.append(
            f"{n_datasets} datasets are too few for Wilcoxon's test to find anything, even if all agree: "
            f"{len(signed)} comparison{'s' * (len(signed) > 1)} would need {needed} datasets."
        )
    else:
        said += _of_effects(signed)
    if "friedman" in tables and not tables["friedman"].empty:
        for row in tables["friedman"].groupby("axis", sort=False).head(1).itertuples():
            found = (
                f"differ, and {row.level} ranks first" if row.p_holm < ALPHA else "are not shown to differ"
            )
            said.append(f"By Friedman's test the {row.axis}s {found} (adjusted p {row.p_holm:.2g}).")
        if tables["friedman"]["datasets"].min() < _FEW_DATASETS:
            said.append(
                f"With fewer than {_FEW_DATASETS} datasets, Friedman's test is weak and its p is rough."
            )
    return said
