"""The table of each feature against the class."""

from binfeat_dask.analysis.associations import IN_TOP, TOP, associations, key_of
from binfeat_dask.analysis.feature_wording import for_reading
from binfeat_dask.data.characteristics import mark_of, rare_levels
from binfeat_dask.report.blocks import PageTable, Part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.privacy import FEWEST_SHOWN, HIDDEN

_TITLES = {"others": "Non-cases", "p": "p", "p_adjusted": "Adjusted p", IN_TOP: f"In top {TOP}"}


def features_part(dataset: DatasetResults) -> Part:
    title = "Each predictor on its own"
    if dataset.plan is None:
        return Part(title, [dataset.without("the table of features", "it needs the data.")])
    data = dataset.plan.dataset
    table, caption = associations(data, dataset.plan.splits), key_of(data)
    naming = [data.columns[at] for at, levels in data.levels.items() if dataset.redactor.identifies(levels)]
    first = table[~table["feature"].isin(naming)].head(TOP)
    if len(first) < len(table):
        caption = (
            f"These {len(first)} of {len(table):,} have the smallest p-values; binfeat features --top 0 "
            f"lists all. {caption}"
        )
    marks: list[str] = []
    if dataset.is_of_patients:
        privacy, pairs = (
            (FEWEST_SHOWN, dataset.has_repeated_people),
            [*zip(first["feature"], first["level"], strict=True)],
        )
        marks, rare = [mark_of(data, *pair, *privacy) for pair in pairs], rare_levels(data, *privacy)
        first = first.assign(level=[HIDDEN if pair in rare else pair[1] for pair in pairs])
    # Genes are counted in strains, and not in patients.
    shown = for_reading(first, 0 if data.codebook.genomic else FEWEST_SHOWN, marks)
    if any(marks) or (shown[["cases", "others"]] == "hidden").any(axis=None):
        caption += (
            f" For privacy, counts are hidden or rounded where they would reveal one under {FEWEST_SHOWN}."
        )
    shown = shown.assign(feature=shown["feature"].map(data.codebook.described))
    shown = shown.drop(columns=["class"] * (data.positive is not None))
    return Part(title, [PageTable.of("associations", caption, shown, _TITLES)])
