"""Who was studied: the flow of rows, the sample size, and their characteristics."""

import numpy as np

from binfeat_dask.data.characteristics import ROUNDED, WITHHELD, characteristics
from binfeat_dask.data.dataset import Dataset, Flow
from binfeat_dask.data.sample_size import SampleSize
from binfeat_dask.data.strength import column_strengths
from binfeat_dask.data.wording import count
from binfeat_dask.report.blocks import Block, Box, FlowChart, PageTable, Part, Text
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.privacy import FEWEST_SHOWN

_MOST_COLUMNS, _OF_A_WIDE_TABLE = 150, 40


def sample_size(dataset: DatasetResults) -> SampleSize | None:
    """The criteria are for clinical models, and would ask absurd numbers of a table of genes."""
    data = dataset.data if dataset.is_of_patients else None
    return SampleSize.of(data.codebook, data.class_counts) if data and data.codebook.columns else None


def how_held_out(dataset: DatasetResults) -> str:
    file = dataset.spec.holdout_file()
    return f"from {file.name}" if file else dataset.redactor.message(f"where {dataset.holdout_test}")


def how_split(dataset: DatasetResults) -> str:
    stored, n_groups = dataset.stored, dataset.verdict.n_groups
    what = {
        "lineages": "lineages derived from the features",
        "subjects": "subjects",
        "scaffolds": "scaffolds",
    }.get(stored.group_meaning, "sites" if dataset.verdict.has_sites else "groups")
    if n_groups == stored.folds and stored.repeats == 1:
        name = " (internal–external cross-validation)" * dataset.verdict.has_sites
        return f"leaving out each of the {n_groups:,} {what} in turn{name}"
    said = f"stratified {stored.folds}-fold cross-validation" + f", repeated {stored.repeats} times" * (
        stored.repeats > 1
    )
    if n_groups:
        return f"{said}, keeping each of {n_groups:,} {what} within one fold"
    return said + ", keeping equal rows within one fold" * (stored.group_meaning == "copies")


def flow_part(dataset: DatasetResults) -> Part:
    if (data := dataset.data) is None or not data.flows:
        return Part("Flow of rows")
    (own, *held), spec = data.flows, dataset.spec
    source = f"from {spec.path.name}" if spec.path else ""
    top = f"{own.n_read + held[0].n_read:,} rows read {source}" if held and dataset.holdout_test else ""
    use = f"Models were tested by {how_split(dataset)}. The final model was fitted on all these rows."
    columns = [
        _boxes(dataset, own, "not held out" if top else f"read {source}", "for development", data, use)
    ]
    use = "These rows played no part in fitting or choosing the model."
    columns += [
        _boxes(dataset, flow, f"held out, {how_held_out(dataset)}", "for validation", data.holdout, use)
        for flow in held
    ]
    blocks: list[Block] = [FlowChart(top, columns)]
    blocks += [Text([size.in_words]) for size in [sample_size(dataset)] if size]
    return Part("Flow of rows", blocks, ("6b", "10", "11", "12a", "20a", "21"))


def _boxes(
    dataset: DatasetResults, flow: Flow, origin: str, role: str, kept: Dataset | None, use: str
) -> list[Box]:
    n_left_out = sum(flow.left_out.values())
    reasons = [f"{number:,}: {dataset.redactor.message(reason)}" for reason, number in flow.left_out.items()]
    sizes = [
        f"{size:,} ({size / len(kept.y):.1%}) with {dataset.class_name(label)}"
        for kept in filter(None, [kept])
        for label, size in kept.class_counts.items()
    ]
    return [
        Box(f"{count(flow.n_read, 'row')} {origin}"),
        Box(f"{n_left_out:,} left out" if n_left_out else "None left out", reasons, is_aside=True),
        Box(f"{count(flow.n_read - n_left_out, 'row')} {role}", [*sizes, use]),
    ]


def characteristics_part(dataset: DatasetResults) -> Part:
    if (data := dataset.data) is None or not dataset.is_of_patients:
        return Part("Characteristics")
    names, positions = [*map(dataset.class_name, data.classes)], np.arange(len(data.columns))
    table = characteristics_block(
        "The candidate predictors", data, positions, names, dataset.has_repeated_people
    )
    return Part("Characteristics", [table], ("9b", "11", "20b", *("16", "20c") * bool(data.holdout)))


def characteristics_block(
    about: str, data: Dataset, positions: np.ndarray, class_names: list[str], are_people: bool
) -> PageTable:
    caption = (
        f"{about}. A number is given as its median (lower to upper quartile), and a category as a count "
        "(percent of the rows where it is not missing)."
    )
    if len(positions) > _MOST_COLUMNS:
        caption += (
            f" Of {len(positions):,}, the {_OF_A_WIDE_TABLE} that differ most between the classes are shown."
        )
        strongest = np.argsort(-column_strengths(data).overall[positions], kind="stable")
        positions = np.sort(positions[strongest[:_OF_A_WIDE_TABLE]])
    table = characteristics(data, positions.tolist(), class_names, FEWEST_SHOWN, are_people)
    values = table.iloc[:, 1:].to_numpy().ravel().tolist()
    if WITHHELD in values:
        caption += f" For privacy, a dash replaces a figure that would reveal a count under {FEWEST_SHOWN}."
    if any(value.startswith(ROUNDED) for value in values):
        caption += f" For privacy, a count marked {ROUNDED} is rounded to the nearest {FEWEST_SHOWN}."
    is_number = [False, *[True] * (table.shape[1] - 1)]
    return PageTable(
        "characteristics", caption, list(table), is_number, table.to_numpy().tolist(), is_fixed=True
    )
