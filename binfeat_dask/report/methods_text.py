"""A methods paragraph that describes this very run."""

from collections import defaultdict

from binfeat_dask.analysis.dropping import SURE
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.data.wording import count
from binfeat_dask.methods.registry import MAP_LIBRARIES, METHODS, NONE, library_of
from binfeat_dask.metrics.definitions import in_words
from binfeat_dask.report.answer import model_in_words
from binfeat_dask.report.blocks import Part, Text, listed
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
    "threshold=prevalence": "With threshold=prevalence, the cut-off was the prevalence in the training rows.",
    "threshold=tuned": "With threshold=tuned, the cut-off was chosen on inner folds of the training rows.",
}


def methods_part(
    datasets: list[DatasetResults], found: list[Validation], average: str, shown: set[str]
) -> Part:
    """`shown` names the tables in the report, so that only what was done is described."""
    manifest = datasets[0].reader.manifest
    paragraphs = {
        "Data and design": [sentence for dataset in datasets for sentence in _of_data(dataset)],
        "Candidate models": _of_grid(datasets, manifest),
        "Choosing the final model": _of_scoring(datasets, average),
        "Performance": validation_methods(found) if found else [],
        "Further analyses": _of_tables(shown),
        "Software": [_of_software(manifest)],
    }
    return with_references(paragraphs, ("8a", "11", "12a", "12b", "12c", "12e", "12g", "13", "15"))


def with_references(paragraphs: dict[str, list[str]], tripod: tuple[str, ...]) -> Part:
    text = " ".join(sentence for paragraph in paragraphs.values() for sentence in paragraph)
    references = [f"{paper}. {title}" for paper, title in PAPERS.items() if paper in text]
    references.sort(key=str.casefold)
    texts = [Text(sentences, heading=heading) for heading, sentences in paragraphs.items() if sentences]
    return Part("Methods", [*texts, Text(references, "references", "References")], tripod)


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
        sentences.append(f"Rows left out before that count: {listed(reasons)}.")
    if stored.holdout:
        n_held = f"{len(data.holdout.y):,}" if data and data.holdout else "further"
        sentences.append(
            f"For validation, {n_held} rows {how_held_out(dataset)} were held out. They played no part in "
            "fitting or choosing the model, and were scored with its recalibration and cut-off unchanged."
        )
    if size := sample_size(dataset):
        sentences.append(
            f"The minimum sample size for {count(size.n_parameters, 'candidate parameter')} is "
            f"{size.n_rows_needed:,} by the criteria of Riley et al. 2020, assuming a Nagelkerke R² of 0.15."
        )
    sentences.append(f"Models were tested by {how_split(dataset)}. The random seed was {stored.seed}.")
    if verdict.n_stopped:
        sentences.append(
            f"To save time, a race stopped {count(verdict.n_stopped, 'pipeline')} early, which were not "
            f"ranked. Their {in_words(verdict.raced_by)}, on a sample of the rows or on the first folds, was "
            f"behind the leader's in at least {SURE:.0%} of bootstrap resamples (Tsamardinos et al. 2018)."
        )
    if verdict.n_incomplete:
        sentences.append(
            f"Pipelines with failed or missing folds ({verdict.n_incomplete:,}) were not ranked."
        )
    if chosen := dataset.chosen:
        how = "chosen as described below" if dataset.was_chosen else "specified by the authors"
        sentences += [
            f"The final model is {model_in_words(dataset)}{f' ({chosen.name})' * (not chosen.blend)}.",
            f"It was {how}, and fitted on all {stored.n_samples:,} rows.",
            *[f"Its number of columns was {verdict.size_chosen_as}."] * bool(verdict.size_chosen_as),
            verdict.call,
        ]
    return sentences


def _of_grid(datasets: list[DatasetResults], manifest: Manifest) -> list[str]:
    pipelines = list(dict.fromkeys(labels for dataset in datasets for labels in dataset.stored.pipelines))
    said = [
        "A pipeline is a classifier with its hyperparameters, and any extractor or oversampler before it.",
        f"The run tested {count(len(pipelines), 'pipeline')}{', on the same folds' * (len(pipelines) > 1)}.",
    ]
    for at, axis in enumerate(PIPELINE):
        labels = dict.fromkeys(pipeline[at] for pipeline in pipelines)
        variants: dict[str, dict[str, StoredStep]] = defaultdict(dict)
        for step in (step for label in labels for step in manifest.chains[label]):
            variants[step.method][step.label] = step
        names = [NONE] * (NONE in labels)
        names += [_of_method(manifest, method, list(steps.values())) for method, steps in variants.items()]
        were = " was" if len(names) == 1 else "s were"
        said.append(f"No {axis} was used." if names == [NONE] else f"The {axis}{were} {listed(names)}.")
        if chains := [label for label in labels if len(manifest.chains[label]) > 1]:
            said.append(f"Steps were chained as in {listed(chains[:_MOST_VARIANTS])}.")
    every_label = " ".join({label for labels in pipelines for label in labels})
    ran = {manifest.chains[labels[2]][0].method for labels in pipelines}
    if tuned := [name for name, method in METHODS.items() if method.is_tuned_member and name in ran]:
        said.append(
            f"When run with no extractor, {listed(tuned)} also had a missing-value indicator for each column "
            "that was missing in over 2% of the training rows, unless gaps=False is in the pipeline's name. "
            "Their own cut-off was the prevalence, unless the name gives another."
        )
        said.append(
            "Those that are not trees or cards of points modelled each numeric predictor by a linear spline "
            "with knots at its quartiles."
        )
    return [
        *said,
        *(sentence for setting, sentence in _SETTINGS.items() if setting in every_label),
        "Other hyperparameters were binfeat's defaults. Missing values were handled by single imputation "
        "with the median or mode. Constant columns were dropped, and identical columns merged. For methods "
        "that need numbers, categories were one-hot encoded and numbers standardised. Every step, imputation "
        "included, was fitted on each fold's training rows only.",
    ]


def _of_method(manifest: Manifest, method: str, steps: list[StoredStep]) -> str:
    if method == BASELINE:
        return f"a model of named columns only ({listed([step.label for step in steps])})"
    if method not in METHODS:
        return listed([step.label for step in steps])
    entry = METHODS[method]
    labels = list(dict.fromkeys(step.selector or step.label for step in steps))
    settings = (
        ", ".join(labels)
        if len(labels) <= _MOST_SETTINGS
        else f"{len(labels)} settings of the hyperparameters, listed in the ranking"
    )
    details = [*filter(None, [entry.cited_as]), settings]
    if sizes := sorted({step.k for step in steps if step.k}):
        details.append(f"keeping {listed(list(map(str, sizes)))} features")
    names = {default: default.partition("=")[0] for default in entry.reported}
    unset = [
        default
        for default, name in names.items()
        if any(f"({name}=" not in label and f" {name}=" not in label for label in labels)
    ]
    # Another version of the method may have had other defaults.
    if unset and manifest.method_versions[method] == entry.version:
        details.append("default " + ", ".join(unset))
    return f"{entry.in_words} ({'; '.join(details)})"


def _of_scoring(datasets: list[DatasetResults], average: str) -> list[str]:
    verdicts = [dataset.verdict for dataset in datasets]
    sentences = [
        (
            any(verdict.n_ranked > 1 for verdict in verdicts),
            f"Pipelines were ranked by {datasets[0].metric}, and ties were broken by the Brier score.",
        ),
        (
            True,
            "The AUC, average precision and Brier score were averaged over folds. Sensitivity and other "
            "measures at a cut-off came from the counts of all folds together.",
        ),
        (
            any(verdict.has_sites for verdict in verdicts),
            "Where there were sites, the AUC and average precision were instead averaged over sites, "
            "weighted by their numbers of cases.",
        ),
        (
            any(dataset.stored.positive is None for dataset in datasets),
            "With more than two classes, each was set against the rest, and the metrics were "
            f"{average}-averaged.",
        ),
        (
            any(verdict.members for verdict in verdicts),
            "An ensemble averaged the pipelines' recalibrated risks. Its weights were fitted to their "
            "out-of-fold predictions by penalised maximum likelihood. Whenever it was scored, on a fold or a "
            "bootstrap resample, the weights came from other rows. It was ranked first unless a single "
            "pipeline was ahead of it by at least one standard error.",
        ),
        (
            any(verdict.corrected for verdict in verdicts),
            "The score to expect was estimated by bootstrapping the out-of-fold predictions"
            f"{', in whole groups' * any(bool(verdict.n_groups) for verdict in verdicts)} "
            "(Tsamardinos et al. 2018). Its 95% interval comes from the variance between resamples.",
        ),
        (
            any(dataset.verdict.corrected and dataset.was_chosen for dataset in datasets),
            "Choosing the best of several models makes its score optimistic. To correct for this, each "
            "resample made the choice anew, and its choice was scored on the rows that it had left out.",
        ),
        (
            any(verdict.control and verdict.n_ranked > 1 and not verdict.single for verdict in verdicts),
            "The same resamples compared the winner with the best plain model, which is a classifier with no "
            "extractor and no oversampler.",
        ),
        (
            any(verdict.single for verdict in verdicts),
            "The same resamples compared the ensemble with the best single pipeline.",
        ),
        (
            any(verdict.winner for verdict in verdicts),
            "The final model's output was recalibrated into a risk by logistic regression on its out-of-fold "
            "predictions. This undoes the effect of any oversampling or class weights on the level of the "
            "risks. In cross-validation, each fold's recalibration and cut-off were learned from the other "
            "folds.",
        ),
    ]
    return [sentence for applies, sentence in sentences if applies]


def _of_tables(shown: set[str]) -> list[str]:
    sentences = [
        (
            "importance" in shown,
            "The importance of a column was measured as the fall in AUC when its values were permuted in the "
            "test rows.",
        ),
        (
            "effects" in shown,
            "Extractors, oversamplers and classifiers were compared by the corrected resampled t-test "
            "(Nadeau and Bengio 2003), with p-values adjusted for multiple tests (Holm 1979).",
        ),
        (
            "panel_sizes" in shown,
            "Panels of a few columns were chosen within each fold by forward selection for a ridge logistic "
            "regression. A panel was taken as non-inferior to the winner if the upper one-sided 90% "
            "bootstrap bound on its loss of AUC was under 0.02.",
        ),
        (
            "associations" in shown,
            "Each predictor was also tested alone, with p-values adjusted for the false discovery rate.",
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
