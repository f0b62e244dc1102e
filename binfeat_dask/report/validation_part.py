"""How the model did on rows that it had not seen. Cross-validation, a holdout and a new file look alike."""

from dataclasses import replace

import pandas as pd

from binfeat_dask.analysis.intervals import Question
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.performance import EVERYONE
from binfeat_dask.analysis.sites import POOLED
from binfeat_dask.analysis.validation_figures import CROSS_VALIDATION
from binfeat_dask.data.subgroups import subgroup_test
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report.blocks import Block, Gallery, PageTable, Part, Text, capital, listed, with_interval
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.curve_figures import CurveFigures
from binfeat_dask.report.privacy import Redactor, withholding
from binfeat_dask.report.sites_part import sites_part

_MEANINGS = {
    "roc_auc": "Chance that a case has a higher risk than a non-case",
    "observed_over_expected": "Ideally 1. Under 1, the risks are too high",
    "calibration_slope": "Ideally 1. Under 1, the risks are too extreme",
    "brier": "Mean squared error of the risk. Lower is better",
    "sensitivity": "Cases that are flagged",
    "specificity": "Non-cases that are cleared",
    "positive_predictive_value": "Flagged rows that are cases",
    "negative_predictive_value": "Cleared rows that are non-cases",
    "categorical_agreement": "Predictions that agree with the laboratory's S, I or R",
    "very_major_error": "Cases, such as resistant samples, that are missed",
    "major_error": "Non-cases, such as susceptible samples, that are flagged",
    "minor_error": "Samples that only the model or only the laboratory calls intermediate",
    **{
        f"precision_top_{top}_percent": f"Cases among the {top}% with the highest risks" for top in (1, 5, 10)
    },
    **{f"enrichment_top_{top}_percent": "That proportion, divided by the prevalence" for top in (1, 5, 10)},
}
# What an interval covers, where that is more than a reader would assume, or less.
_SCOPES = {
    Question.NEW_GROUPS: "allow for differences between the groups, such as sites, patients or lineages",
    Question.THIS_GROUP: "hold, for a single group, only for further rows of that group",
    Question.THESE_SITES: "hold only for these sites",
}
_OF_SUBGROUPS = list(_MEANINGS)[:6]


def for_readers(found: Validation, redactor: Redactor, is_of_patients: bool) -> Validation:
    """Very major and major errors are a laboratory's words, and do not apply to patients."""
    return redactor.anonymous(replace(found, with_errors=found.with_errors and not is_of_patients))


def validation_parts(found: list[Validation], figures: FigureWriter, about: str) -> list[Part]:
    """`about` says what model this is."""
    blocks: list[Block] = [performance_block("winner", found, about)]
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


def _of_intervals(tables: dict[str, pd.DataFrame]) -> str:
    """`tables` has one for each kind of test."""
    said = ["Brackets hold 95% confidence intervals."]
    for tested_on, table in tables.items():
        questions = [Question(text) for text in table["interval"].unique() if text]
        where = (
            f"In {'the ' * (tested_on != CROSS_VALIDATION)}{tested_on} they" if len(tables) > 1 else "They"
        )
        scopes = [_SCOPES[question] for question in questions if question in _SCOPES]
        if tested_on == CROSS_VALIDATION and Question.NEW_ROWS in questions:
            scopes.append("allow for differences between the folds")
        said += [f"{where} {scope}." for scope in scopes]
        said += [
            f"Some figures have no interval ({one.reason})." for one in questions if not one.has_interval
        ]
    return " ".join(dict.fromkeys(said))


def performance_block(name: str, found: list[Validation], about: str) -> PageTable:
    columns, tables = {}, {}
    for one in found:
        table = one.performance[one.performance["subgroup"] == EVERYONE].set_index(["class", "measure"])
        cases = f", {one.n_cases:,} cases" * (one.positive is not None)
        columns[f"{capital(one.tested_on)} ({one.n_rows:,} rows{cases})"] = table.apply(with_interval, axis=1)
        tables[one.tested_on] = table
    caption = f"{about} {_of_intervals(tables)}"
    order = [
        (label, one)
        for label in table.index.unique("class")
        for one in _MEANINGS
        if (label, one) in table.index
    ]
    lines = pd.DataFrame(columns).loc[order].reset_index()
    lines = lines.assign(
        meaning=lines["measure"].map(_MEANINGS), measure=lines["measure"].map(in_words).map(capital)
    )
    lines = lines.drop(columns=["class"] * (found[0].positive is not None))
    return PageTable.of(name, caption, lines, {title: title for title in columns}, is_fixed=True)


def _scores(found: list[Validation]) -> list[Block]:
    tables = {one.tested_on: one.scores for one in found if len(one.scores)}
    if not tables:
        return []
    table = pd.concat(tables, names=["tested_on"]).reset_index(0).reset_index(drop=True)
    caption = (
        "Each score is used as published, with nothing refitted, and is compared with the model on the rows "
        f"that have both. A difference is the model's figure minus the score's. {_of_intervals(tables)}"
    )
    if found[0].luck >= 0.0005:
        caption += (
            f" In cross-validation, the difference in AUC is lowered by {found[0].luck:.3f} to correct for "
            "the optimism of choosing the best of many models."
        )
    if not all(score.is_risk for score in found[0].existing.values()):
        caption += " A score in points is not a risk, so its calibration cannot be judged."
    table = table.assign(
        measure=table["measure"].map(in_words).map(capital),
        difference=table.rename(columns={"difference": "value"}).apply(with_interval, axis=1, signed=True),
    )
    columns = ["tested_on", "score", "rows", "measure", "model", "existing", "difference"]
    titles = {"model": "The model", "existing": "The score"}
    return [PageTable.of("scores", caption, table[columns], titles, is_fixed=True)]


def _subgroups(found: Validation) -> Block:
    # A test's sides can differ by a few rows from another's, or from a line of the characteristics.
    has_test = any(subgroup_test(*item) for item in found.subgroups.items())
    sizes, withheld = withholding(found.subgroup_sizes, "subgroup", found.subgroup_people, has_test)
    table = found.performance[found.performance["subgroup"].isin(sizes.index)]
    table = table[table["measure"].isin(_OF_SUBGROUPS)]
    if table.empty:
        return Text(
            [f"{found.place}, every subgroup is too small to show.{withheld.partition('.')[0]}."], "omitted"
        )
    keys = ["subgroup", "class"]
    wide = table.assign(text=table.apply(with_interval, axis=1, decimals=2)).pivot(
        index=keys, columns="measure", values="text"
    )
    wide = wide.loc[pd.MultiIndex.from_frame(table[keys].drop_duplicates()), _OF_SUBGROUPS].reset_index()
    lines = sizes.rename_axis("subgroup").reset_index().merge(wide)
    caption = (
        f"{found.place}, by {listed(found.subgroups)}. {_of_intervals({found.tested_on: table})}{withheld}"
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
            "Discrimination was measured by the AUC, calibration by the ratio of observed to expected cases "
            "and the calibration slope, overall accuracy by the Brier score, and clinical usefulness by a "
            "decision curve (Vickers and Elkin 2006). The calibration curve is a logistic regression of the "
            "outcome on a restricted cubic spline of the risk's log-odds, with a pointwise 95% band. "
            "Confidence intervals for proportions and the AUC are Clopper–Pearson intervals at the effective "
            "sample size, which for the AUC follows from the variance of DeLong et al. 1988. The other "
            "measures have Student's t intervals.",
        ),
        (has_sites, "For the AUC and the calibration slope, rows were compared only within their own site."),
        (
            any(POOLED in set(one.sites.get("site", ())) for one in found),
            "The sites' AUC (as log-odds), observed over expected (as a logarithm) and slope were pooled by "
            "random effects, with restricted maximum likelihood and Hartung and Knapp's interval (Debray et "
            "al. 2017). The 95% prediction interval for a new site is Bayesian, with flat priors on the mean "
            "and on the standard deviation between sites (Higgins et al. 2009).",
        ),
        (
            bool(scores),
            f"The model was compared with each existing score ({', '.join(scores)}) as published, by paired "
            "differences on the rows where the score was recorded.",
        ),
    ]
    return [sentence for applies, sentence in sentences if applies]
