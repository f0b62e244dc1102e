"""The winner's ROC, precision–recall, calibration and decision curves."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binfeat_dask.analysis import curves
from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.predictions import PredictedRows, positive_code
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Gallery, Part, Picture, shown
from binfeat_dask.report.canvas import GUIDE, LINE, label, series
from binfeat_dask.report.dataset_results import DatasetResults

_SIDE = 3.3
_LIMITS = (-0.02, 1.02)


class _Line(NamedTuple):
    name: str
    scored: OutOfFold
    code: int
    # Its pipeline's row of the summary. Empty for one class of several, which that does not describe.
    figures: Any

    def named(self, metric: str, abbreviation: str) -> str:
        figure = shown(self.figures.get(metric))
        return f"{self.name} ({abbreviation} {figure})" if figure else self.name


def curves_part(dataset: DatasetResults, chosen: Chosen) -> Part:
    lines = _lines(dataset, chosen)
    _, scored, code, _ = lines[0]
    risk = scored.scores[:, code]
    pictures = [_roc(dataset, lines), _precision(dataset, lines)]
    pictures += [
        _calibration(dataset, chosen.out_of_fold, code, risk),
        _decision(dataset, chosen, code, risk),
    ]
    return Part("Curves", [Gallery(pictures)])


def _lines(dataset: DatasetResults, chosen: Chosen) -> list[_Line]:
    """The winner and its rivals or, with several classes, the winner for each, the rarest first."""
    stored, verdict = dataset.stored, dataset.verdict
    if (positive := positive_code(stored)) is None:
        scored = chosen.delivered
        rarest = np.argsort(np.bincount(scored.y_true), kind="stable")[: canvas.MOST_SERIES]
        return [_Line(label(f"class {stored.classes[code]}"), scored, code, {}) for code in rarest]
    lines = [_Line(label(chosen.name), chosen.delivered, positive, dataset.row_of(chosen.scored_as))]
    for rival in (verdict.single or verdict.control, verdict.baseline):
        if rival and rival.outcome != "same":
            scored = PredictedRows.read(dataset.reader, dataset.name).out_of_fold(rival.scored_as, False)
            lines.append(
                _Line(label(pipeline_name(rival.pipeline)), scored, positive, dataset.row_of(rival.scored_as))
            )
    return lines


def _square(title: str, across: str, up: str, names: list[str]) -> tuple[Figure, Axes]:
    width = max(_SIDE + 0.5, canvas.width_of(names), canvas.width_of([title], 10))
    figure, axes = canvas.framed(width, _SIDE, bottom=0.6 + LINE * len(names))
    axes.set(title=title, xlabel=across, ylabel=up, xlim=_LIMITS, ylim=_LIMITS)
    return figure, axes


def _of_class(dataset: DatasetResults, code: int | None) -> str:
    return (
        "each class against the rest" if code is None else f"class {label(dataset.stored.classes[code], 30)}"
    )


def _roc(dataset: DatasetResults, lines: list[_Line]) -> Picture:
    names = [line.named("roc_auc", "AUC") for line in lines]
    title = f"ROC, {_of_class(dataset, positive_code(dataset.stored))}"
    figure, axes = _square(title, "1 − specificity", "Sensitivity", names)
    axes.plot([0, 1], [0, 1], **GUIDE)
    across = np.append(0, curves.STEPS)
    drawn = [
        axes.plot(across, np.append(0, curves.mean_roc(line.scored, line.code)), markevery=0.2, **series(at))[
            0
        ]
        for at, line in enumerate(lines)
    ]
    canvas.add_legend(figure, list(zip(drawn, names, strict=True)))
    caption = "The mean over folds. Nearer the top left is better, and the dotted line is guessing."
    return dataset.figures.add("roc", figure, "ROC curve", caption)


def _precision(dataset: DatasetResults, lines: list[_Line]) -> Picture:
    names = [line.named("average_precision", "AP") for line in lines]
    title = f"Precision–recall, {_of_class(dataset, positive_code(dataset.stored))}"
    figure, axes = _square(title, "Sensitivity (recall)", "Positive predictive value (precision)", names)
    drawn = []
    for at, line in enumerate(lines):
        axes.axhline(np.mean(line.scored.y_true == line.code), **GUIDE)
        drawn += axes.plot(
            curves.STEPS, curves.mean_precision(line.scored, line.code), markevery=0.2, **series(at)
        )
    canvas.add_legend(figure, list(zip(drawn, names, strict=True)))
    caption = "The mean over folds. A dotted line is a class's share of the rows. AP: average precision."
    return dataset.figures.add("precision-recall", figure, "Precision–recall curve", caption)


def _calibration(dataset: DatasetResults, scored: OutOfFold, code: int, risk: np.ndarray) -> Picture:
    risks = {"The winner's risk, recalibrated": risk}
    if scored.are_probabilities:
        risks["Its own probability"] = scored.scores[:, code]
    title = f"Calibration, {_of_class(dataset, code)}"
    figure, axes = _square(title, "Predicted risk", "Observed share", list(risks))
    axes.plot([0, 1], [0, 1], **GUIDE)
    truth, n_rows = scored.y_true == code, dataset.stored.n_samples
    drawn = [
        axes.plot(*curves.reliability(truth, values, n_rows), **series(at))[0]
        for at, values in enumerate(risks.values())
    ]
    canvas.add_legend(figure, list(zip(drawn, risks, strict=True)))
    caption = (
        "Points under the dotted line overstate the risk. Each fold's scores are recalibrated on the other "
        "folds', in the way that binfeat predict recalibrates."
    )
    return dataset.figures.add("calibration", figure, "Calibration curve", caption)


def _decision(dataset: DatasetResults, chosen: Chosen, code: int, risk: np.ndarray) -> Picture:
    truth, cutoff = chosen.delivered.y_true == code, chosen.risk_model.cutoff
    share = truth.mean()
    # Beyond the highest risks, every curve is the same as acting on none.
    thresholds = np.linspace(
        0, min(0.95, max(2 * share, 1.1 * (cutoff or 0), 1.1 * np.quantile(risk, 0.99))), 100
    )
    names = ["Act on the winner's recalibrated risk", "Act on all", "Act on none"]
    figure, axes = _square(
        f"Decision curve, {_of_class(dataset, code)}", "Risk at which to act", "Net benefit", names
    )
    drawn = [
        *axes.plot(thresholds, curves.net_benefit(truth, risk, thresholds), markevery=0.2, **series(0)),
        *axes.plot(
            thresholds, curves.net_benefit(truth, np.ones(len(risk)), thresholds), "--", color=canvas.RED
        ),
        axes.axhline(0, **GUIDE),
    ]
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * share, 1.08 * share))
    axes.locator_params(nbins=5)
    canvas.add_legend(figure, list(zip(drawn, names, strict=True)))
    caption = "The model is of use at the thresholds where its line lies above both others."
    if cutoff:
        axes.axvline(cutoff, **GUIDE)
        caption += f" The upright line is the cut-off of binfeat predict, {cutoff:.3g}."
    return dataset.figures.add("decision", figure, "Decision curve", caption)
