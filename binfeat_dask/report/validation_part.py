"""How the model did on rows that it had not seen. Cross-validation, a holdout and a new file look alike."""

import pandas as pd

from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.performance import EVERYONE
from binfeat_dask.analysis.sites import POOLED
from binfeat_dask.data.conditions import Condition
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text, capital, listed, with_interval
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.curve_figures import CurveFigures
from binfeat_dask.report.privacy import withholding
from binfeat_dask.report.sites_part import sites_part

_MEANINGS = {
    "roc_auc": "chance that a case outranks a non-case",
    "observed_over_expected": "1 is right; under 1, the risks are too high",
    "calibration_slope": "1 is right; under 1, the risks are too extreme",
    "brier": "mean squared error of the risk",
    "sensitivity": "share of the cases that is flagged",
    "specificity": "share of the others that is cleared",
    "positive_predictive_value": "share of those flagged that are cases",
    "negative_predictive_value": "share of those cleared that are not",
    "categorical_agreement": "share of all that is called as the laboratory reported it",
    "very_major_error": "share of the resistant, or of the cases, that is missed",
    "major_error": "share of the susceptible, or of the others, that is flagged",
    "minor_error": "share of all where only the call or only the laboratory says intermediate",
    **{f"precision_top_{top}_percent": "share of cases among the highest risks" for top in (1, 5, 10)},
    **{f"enrichment_top_{top}_percent": "that share over the share of cases in all" for top in (1, 5, 10)},
}
_OF_SUBGROUPS = list(_MEANINGS)[:6]


def validation_parts(found: list[Validation], figures: FigureWriter, about: str) -> list[Part]:
    """`about` says what model this is."""
    blocks: list[Block] = [_performance(found, about)]
    for one in found:
        curves = CurveFigures(one, figures)
        blocks.append(Gallery([curves.roc(), curves.calibration(), curves.decision()]))
    updating = ("12f", "24") * bool(found[0].shift)
    return [
        Part("Validation", blocks, ("15", "21", "23a", *updating)),
        Part("Existing scores", _scores(found), ("23a",)),
        Part("Subgroups", [_subgroups(one) for one in found if one.subgroups], ("14", "23a")),
        sites_part(found, figures),
    ]


def _intervals(table: pd.DataFrame) -> str:
    return listed([f"“{question}”" for question in table["interval"].unique() if question])


def _performance(found: list[Validation], about: str) -> PageTable:
    columns, questions = {}, {}
    for one in found:
        table = one.performance[one.performance["subgroup"] == EVERYONE].set_index(["class", "measure"])
        cases = f", {one.n_cases:,} cases" * (one.positive is not None)
        columns[f"{capital(one.tested_on)} ({one.n_rows:,} rows{cases})"] = table.apply(with_interval, axis=1)
        questions[one.tested_on] = _intervals(table)
    each = [f"{question} ({name})" for name, question in questions.items()]
    meant = each if len({*questions.values()}) > 1 else {*questions.values()}
    caption = f"{about} In brackets are 95% intervals for {listed(meant)}."
    order = [
        (label, name)
        for label in table.index.unique("class")
        for name in _MEANINGS
        if (label, name) in table.index
    ]
    lines = pd.DataFrame(columns).loc[order].reset_index()
    lines = lines.assign(
        meaning=lines["measure"].map(_MEANINGS), measure=lines["measure"].map(in_words).map(capital)
    )
    lines = lines.drop(columns=["class"] * (found[0].positive is not None))
    return PageTable.of("winner", caption, lines, {name: name for name in columns}, is_fixed=True)


def _scores(found: list[Validation]) -> list[Block]:
    tables = {one.tested_on: one.scores for one in found if len(one.scores)}
    if not tables:
        return []
    table = pd.concat(tables, names=["tested_on"]).reset_index(0).reset_index(drop=True)
    caption = (
        "Each score is taken as published, with nothing refitted, and compared with the model on the rows "
        f"that have both. Differences are the model's less the score's, with 95% intervals for "
        f"{_intervals(table)}."
    )
    if found[0].luck >= 0.0005:
        caption += (
            f" In cross-validation, {found[0].luck:.3f} is taken off the difference in AUC for the luck of "
            "being chosen."
        )
    if not all(score.is_risk for score in found[0].existing.values()):
        caption += " A score in points gives no risk, so it has no calibration."
    table = table.assign(
        measure=table["measure"].map(in_words).map(capital),
        difference=table.rename(columns={"difference": "value"}).apply(with_interval, axis=1, signed=True),
    )
    columns = ["tested_on", "score", "rows", "measure", "model", "existing", "difference"]
    titles = {"model": "The model", "existing": "The score"}
    return [PageTable.of("scores", caption, table[columns], titles, is_fixed=True)]


def _subgroups(found: Validation) -> Block:
    # A test's sides can differ by a few rows from another's, or from a line of the characteristics.
    has_test = any(map(Condition.parse, found.subgroups))
    sizes, withheld = withholding(found.subgroup_sizes, "subgroup", found.subgroup_people, has_test)
    table = found.performance[found.performance["subgroup"].isin(sizes.index)]
    table = table[table["measure"].isin(_OF_SUBGROUPS)]
    if table.empty:
        return Text([f"{found.place}:{withheld}"], "omitted")
    keys = ["subgroup", "class"]
    wide = table.assign(text=table.apply(with_interval, axis=1, decimals=2)).pivot(
        index=keys, columns="measure", values="text"
    )
    wide = wide.loc[pd.MultiIndex.from_frame(table[keys].drop_duplicates()), _OF_SUBGROUPS].reset_index()
    lines = sizes.rename_axis("subgroup").reset_index().merge(wide)
    caption = (
        f"{found.place}, by {listed(found.subgroups)}, with 95% intervals for {_intervals(table)}.{withheld}"
    )
    name = found.named("subgroups")
    return PageTable.of(
        name, caption, lines.drop(columns="class" if found.positive else "cases"), is_fixed=True
    )


def validation_methods(found: list[Validation]) -> list[str]:
    """The methods paragraph's sentences on these validations."""
    has_sites = any(len(one.sites) for one in found)
    scores = dict.fromkeys(name for one in found for name in one.existing)
    sentences = [
        (
            True,
            "Performance was described by the AUC, observed over expected cases, the calibration slope, the "
            "Brier score and a decision curve (Vickers and Elkin 2006). The calibration curve is a logistic "
            "regression on a restricted cubic spline of the risk's log-odds, with a pointwise 95% band. "
            "Shares and the AUC have Clopper–Pearson intervals on the effective number of rows, from the "
            "variance of DeLong et al. 1988 for the AUC; the other measures have Student's t intervals.",
        ),
        (has_sites, "The AUC and the slope compared rows within sites."),
        (
            any(POOLED in set(one.sites.get("site", ())) for one in found),
            "The sites' AUC (as log-odds), observed over expected (as a logarithm) and slope were pooled by "
            "random effects, with restricted maximum likelihood and Hartung and Knapp's interval (Debray et "
            "al. 2017). The 95% prediction interval for a new site is Bayesian, with flat priors on the mean "
            "and on the standard deviation between sites (Higgins et al. 2009).",
        ),
        (
            bool(scores),
            f"Existing scores ({', '.join(scores)}) were not refitted, and were compared with the model by "
            "paired differences on the rows that had them.",
        ),
    ]
    return [sentence for applies, sentence in sentences if applies]
