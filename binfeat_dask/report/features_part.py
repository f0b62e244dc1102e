"""The table of each feature against the class."""

from binfeat_dask.analysis.associations import IN_TOP, TOP, associations, key_of
from binfeat_dask.analysis.feature_wording import for_reading
from binfeat_dask.report.blocks import PageTable, Part
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.privacy import FEWEST_SHOWN


def features_part(dataset: DatasetResults) -> Part:
    title = "Each feature against the class"
    if dataset.plan is None:
        return Part(title, [dataset.without("the table of features", "it needs the data.")])
    data = dataset.plan.dataset
    table, caption = associations(data, dataset.plan.splits), key_of(data)
    naming = [data.columns[at] for at, levels in data.levels.items() if dataset.redactor.identifies(levels)]
    first = table[~table["feature"].isin(naming)].head(TOP)
    if len(first) < len(table):
        caption = (
            f"The first {len(first)} of {len(table):,} rows; binfeat features --top 0 gives all. {caption}"
        )
    # Genes are counted in strains, and not in patients.
    fewest = 0 if data.codebook.genomic else FEWEST_SHOWN
    caption += f" Figures that rest on under {fewest} rows are hidden." * bool(fewest)
    titles = {"p": "p", "p_adjusted": "Adjusted p", IN_TOP: f"In top {TOP}"}
    return Part(title, [PageTable.of("associations", caption, for_reading(first, fewest), titles)])
