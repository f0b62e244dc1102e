"""A methods paragraph that describes this very run."""

from collections import defaultdict

from binfeat_dask.analysis.dropping import SURE
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.data.wording import count
from binfeat_dask.methods.registry import MAP_LIBRARIES, METHODS, NONE, library_of
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report.blocks import Part, Text, capital, listed
from binfeat_dask.report.citations import PAPERS
from binfeat_dask.report.data_part import class_sizes
from binfeat_dask.report.dataset_results import DatasetResults
from binfeat_dask.report.rows_part import how_held_out, how_split, sample_size
from binfeat_dask.report.validation_part import validation_methods
from binfeat_dask.steps.pipeline import BASELINE
from binfeat_dask.store.manifest import Manifest, StoredStep
from binfeat_dask.store.schemas import PIPELINE

_MOST_VARIANTS, _MOST_SETTINGS = 8, 2
_SETTINGS = {
    "fit_on=resampled": "Selectors with fit_on=resampled ranked the resampled training rows.",
    "threshold=prevalence": "With threshold=prevalence, probabilities were cut at the training class shares.",
    "threshold=tuned": "With threshold=tuned, the cut-off was chosen on inner folds of the training rows.",
}


def methods_part(
    datasets: list[DatasetResults], found: list[Validation], average: str, shown: set[str]
) -> Part:
    """`shown` names the tables in the report, so that only what was done is described."""
    manifest = datasets[0].reader.manifest
    paragraphs = [
        [sentence for dataset in datasets for sentence in _of_data(dataset)],
        _of_grid(datasets, manifest),
        _of_scoring(datasets, average),
        [*(validation_methods(found) if found else ()), *_of_tables(shown), _of_software(manifest)],
    ]
    return with_references(paragraphs, ("8a", "11", "12a", "12b", "12c", "12e", "12g", "13", "15"))


def with_references(paragraphs: list[list[str]], tripod: tuple[str, ...]) -> Part:
    text = " ".join(sentence for paragraph in paragraphs for sentence in paragraph)
    references = [f"{paper}. {title}" for paper, title in PAPERS.items() if paper in text]
    references.sort(key=str.casefold)
    return Part("Methods", [*map(Text, paragraphs), Text(references, "references")], tripod)


def _of_data(dataset: DatasetResults) -> list[str]:
    stored, verdict, data = dataset.stored, dataset.verdict, dataset.data
    sizes = listed(
        [f"{size:,} with {dataset.class_name(label)}" for label, size in class_sizes(dataset).items()]
        or ["not yet stored"]
    )
    columns = f" and {count(len(data.columns), 'candidate predictor')}" if data else ""
    sentences = [
        f"Dataset {dataset.name} had {count(stored.n_samples, 'row')} ({sizes}){columns}.",
        f"The outcome was {dataset.outcome}.",
    ]
    if data and data.flows and (left_out := data.flows[0].left_out):
        reasons = [f"{number:,} ({dataset.redactor.message(reason)})" for reason, number in left_out.items()]
        sentences.append(f"Further rows had been left out: {listed(reasons)}.")
    if stored.holdout:
        n_held = f"{len(data.holdout.y):,}" if data and data.holdout else "Further"
        sentences.append(
            f"{n_held} rows {how_held_out(dataset)} were held out of every fit and choice, to be scored "
            "by the final model with its recalibration and cut-off unchanged."
        )
    if size := sample_size(dataset):
        sentences.append(
            f"For {count(size.n_parameters, 'parameter')}, the criteria of Riley et al. 2020 ask for "
            f"{size.n_rows_needed:,} rows, at a Nagelkerke R² of 0.15."
        )
    said = f"Pipelines were tested by {how_split(dataset)}, with seed {stored.seed}"
    if verdict.n_stopped:
        said += (
            f"; {verdict.n_stopped:,} of its pipelines were dropped early and not ranked, since on a sample "
            f"of the rows or on the first folds their {in_words(verdict.raced_by)} was behind the leader's "
            f"in {SURE:.0%} of bootstrap resamples (Tsamardinos et al. 2018)"
        )
    if verdict.n_incomplete:
        said += f"; {verdict.n_incomplete:,} of its pipelines had failed or missing folds and were not ranked"
    sentences.append(f"{said}.")
    if chosen := dataset.chosen:
        model = f"an ensemble of {len(verdict.members)} pipelines" if chosen.blend else chosen.name
        how = "named by the authors" if verdict.named and not verdict.size_chosen_as else "chosen as below"
        sentences.append(
            f"The final model, {how} and fitted on all {stored.n_samples:,} rows, is {model}. {verdict.call}"
        )
        sentences += [f"Its size was {verdict.size_chosen_as}."] * bool(verdict.size_chosen_as)
    return sentences


def _of_grid(datasets: list[DatasetResults], manifest: Manifest) -> list[str]:
    pipelines = list(dict.fromkeys(labels for dataset in datasets for labels in dataset.stored.pipelines))
    said = [f"The grid held {count(len(pipelines), 'pipeline')}, and those of a dataset shared its folds."]
    for at, axis in enumerate(PIPELINE):
        labels = dict.fromkeys(pipeline[at] for pipeline in pipelines)
        variants: dict[str, dict[str, StoredStep]] = defaultdict(dict)
        for step in (step for label in labels for step in manifest.chains[label]):
            variants[step.method][step.label] = step
        names = [NONE] * (NONE in labels)
        names += [_of_method(manifest, method, list(steps.values())) for method, steps in variants.items()]
        said.append(f"{capital(axis)}s: {listed(names)}.")
        if chains := [label for label in labels if len(manifest.chains[label]) > 1]:
            said.append(f"Steps were chained as in {listed(chains[:_MOST_VARIANTS])}.")
    every_label = " ".join({label for labels in pipelines for label in labels})
    ran = {manifest.chains[labels[2]][0].method for labels in pipelines}
    if tuned := [name for name, method in METHODS.items() if method.is_tuned_member and name in ran]:
        said.append(
            f"With no extractor, and unless gaps=False, {listed(tuned)} had an indicator for each column "
            "missing in over 2% of the training rows. Their threshold was the prevalence unless set."
        )
        said.append(
            "Except trees and cards, they took each number as a linear spline with knots at its quartiles."
        )
    return [
        *said,
        *(sentence for setting, sentence in _SETTINGS.items() if setting in every_label),
        "Other settings were binfeat's defaults. Gaps were filled with the median or mode, constant columns "
        "dropped and equal ones merged; for methods that need numbers, categories were one-hot encoded and "
        "numbers standardised. Every step was fitted on each fold's training rows alone.",
    ]


def _of_method(manifest: Manifest, method: str, steps: list[StoredStep]) -> str:
    if method == BASELINE:
        return f"a model of named columns only ({listed([step.label for step in steps])})"
    if method not in METHODS:
        return listed([step.label for step in steps])
    entry = METHODS[method]
    labels = list(dict.fromkeys(step.selector or step.label for step in steps))
    settings = (
        ", ".join(labels) if len(labels) <= _MOST_SETTINGS else f"{len(labels)} settings, as in the ranking"
    )
    details = [*filter(None, [entry.cited_as]), settings]
    if sizes := sorted({step.k for step in steps if step.k}):
        details.append(f"keeping {listed(list(map(str, sizes)))} features")
    unset = [
        key for key in entry.reported if any(f"({key}=" not in x and f" {key}=" not in x for x in labels)
    ]
    # Another version of the method may have had other defaults.
    if unset and manifest.method_versions[method] == entry.version:
        details.append("default " + ", ".join(f"{key}={entry.defaults[key]}" for key in unset))
    return f"{entry.in_words} ({'; '.join(details)})"


def _of_scoring(datasets: list[DatasetResults], average: str) -> list[str]:
    verdicts = [dataset.verdict for dataset in datasets]
    sentences = [
        (
            True,
            f"Pipelines were ranked by {datasets[0].metric}, and ties by the Brier score. Confusion counts "
            "were pooled over a repeat's folds; AUC, average precision and the Brier score were averaged "
            "over folds.",
        ),
        (
            any(verdict.has_sites for verdict in verdicts),
            "With sites, AUC and average precision were instead means over sites, weighted by their cases.",
        ),
        (
            any(dataset.stored.positive is None for dataset in datasets),
            f"With more than two classes, one-against-rest metrics were {average}-averaged.",
        ),
        (
            any(verdict.members for verdict in verdicts),
            "An ensemble averaged the pipelines' recalibrated risks, weighted by penalised maximum "
            "likelihood on their out-of-fold scores. Each fold, and each bootstrap resample, was scored "
            "with weights from other rows. It ranked first unless a pipeline led it by a standard error.",
        ),
        (
            any(verdict.corrected for verdict in verdicts),
            "The winner's score was corrected for its selection by bootstrapping the out-of-fold predictions"
            f"{', in whole groups' * any(bool(verdict.n_groups) for verdict in verdicts)} "
            "(Tsamardinos et al. 2018), with a 95% interval from the resamples' variance.",
        ),
        (
            any(verdict.control and not verdict.single for verdict in verdicts),
            "The same resamples compared it with the best pipeline that has no extractor and no oversampler.",
        ),
        (
            any(verdict.single for verdict in verdicts),
            "The same resamples compared the ensemble with the best single pipeline.",
        ),
        (
            any(verdict.winner for verdict in verdicts),
            "The final model's scores were recalibrated into risks by logistic regression on its out-of-fold "
            "scores, which undoes any oversampling or weighting. In cross-validation, each fold's "
            "recalibration and cut-off were learned from the other folds.",
        ),
    ]
    return [sentence for applies, sentence in sentences if applies]


def _of_tables(shown: set[str]) -> list[str]:
    sentences = [
        (
            "importance" in shown,
            "The importance of a column is the AUC lost on permuting it in the test rows.",
        ),
        (
            "effects" in shown,
            "Steps were compared by the corrected resampled t-test (Nadeau and Bengio 2003), adjusted for "
            "all of a dataset's tests (Holm 1979).",
        ),
        (
            "panel_sizes" in shown,
            "Panels of a few columns were chosen within each fold by forward selection for a ridge logistic "
            "regression. A size was taken as enough if the one-sided 90% bootstrap bound on its loss of AUC "
            "to the winner was under 0.02.",
        ),
        (
            "associations" in shown,
            "Each feature was also tested alone, with p-values adjusted for the false discovery rate.",
        ),
        ("wilcoxon" in shown, "Across datasets, they were compared by rank tests (Demšar 2006)."),
        ("features" in shown, "The stability of selection is the index of Nogueira et al. 2018."),
    ]
    return [sentence for applies, sentence in sentences if applies]


def _of_software(manifest: Manifest) -> str:
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    ran = {library_of(step.method) for steps in manifest.chains.values() for step in steps}
    optional = {*MAP_LIBRARIES.values(), *(method.library for method in METHODS.values())}
    for run in manifest.runs:
        for package, version in run["packages"].items():
            if package in ran or package not in optional:
                versions[package][version] = None
    names = [
        f"{package} {'/'.join(found)}{' (Pedregosa et al. 2011)' * (package == 'scikit-learn')}"
        for package, found in versions.items()
    ]
    return f"The run used {listed(names)}."
