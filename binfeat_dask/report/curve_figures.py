"""A validation's ROC, precision–recall, calibration and decision curves."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binfeat_dask.analysis import curves
from binfeat_dask.analysis.calibration import histogram, smooth_curve
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.report import canvas
from binfeat_dask.report.blocks import Picture
from binfeat_dask.report.canvas import GUIDE, LINE, FigureWriter, label, series
from binfeat_dask.report.privacy import FEWEST_SHOWN

_WIDTH, _HEIGHT, _HISTOGRAM = 3.25, 3.25, 0.7
_LIMITS = (-0.02, 1.02)
_MODEL = "The model"
_N_BINS = 25


class _Line(NamedTuple):
    name: str
    scored: OutOfFold
    code: int
    # It has one colour in all figures.
    position: int
    is_risk: bool
    truth: np.ndarray
    risk: np.ndarray


class CurveFigures:
    """`rivals` are other pipelines' scores of the same rows."""

    def __init__(
        self, found: Validation, figures: FigureWriter, rivals: Mapping[str, OutOfFold] = {}
    ) -> None:
        self._found, self._figures = found, figures
        scored, code = found.scored, found.code
        if found.positive is None:
            codes, sizes = np.unique(scored.y_true, return_counts=True)
            lines = [
                (f"class {found.classes[one]}", scored, one, True)
                for one in codes[sizes.argsort(kind="stable")]
            ]
        else:
            lines = [(_MODEL, scored, code, True)]
            lines += [
                (name, found.beside(name)[1], code, one.is_risk) for name, one in found.existing.items()
            ]
            lines += [(name, theirs, code, False) for name, theirs in rivals.items()]
        self._lines = [
            _Line(label(name, 30), own, code, at, is_risk, own.y_true == code, own.scores[:, code])
            for at, (name, own, code, is_risk) in enumerate(lines[: canvas.MOST_SERIES])
            if len(own.row)
        ]
        self._risks = [line for line in self._lines if line.is_risk and line.code == found.code]

    def _frame(self, title: str, across: str, up: str, n_names: int) -> tuple[Figure, Axes]:
        figure, axes = canvas.framed(_WIDTH, _HEIGHT, bottom=0.6 + LINE * n_names)
        axes.set(
            title=f"{title}: {self._found.tested_on}", xlabel=across, ylabel=up, xlim=_LIMITS, ylim=_LIMITS
        )
        return figure, axes

    def _add(
        self, name: str, figure: Figure, legend: list[tuple[Any, str]], caption: str, drawn: list[_Line]
    ) -> Picture:
        found = self._found
        canvas.add_legend(figure, legend)
        name = found.named(name)
        if any(len(line.risk) < len(found.risk) for line in drawn):
            caption += " An existing score's curve leaves out the rows where that score is missing."
        return self._figures.add(name, figure, figure.axes[0].get_title(), caption)

    @property
    def _averaged(self) -> str:
        scored = self._found.scored
        over = "sites" if len(self._found.sites) else "folds" if scored.fold.any() else ""
        return f"Curves are averaged over {over}. " * bool(over)

    def roc(self, name: str = "roc") -> Picture:
        figure, axes = self._frame("ROC", "1 − specificity", "Sensitivity", len(self._lines))
        axes.plot([0, 1], [0, 1], **GUIDE)
        legend = []
        for line in self._lines:
            points = (np.append(0, part) for part in (curves.STEPS, curves.mean_roc(line.scored, line.code)))
            (drawn,) = axes.plot(*points, markevery=0.2, **series(line.position))
            legend.append((drawn, _named(line, "AUC", 0)))
        caption = f"{self._averaged}Nearer the top left is better. The dotted line is what guessing gives."
        return self._add(name, figure, legend, caption, self._lines)

    def precision(self) -> Picture:
        names = ("Precision–recall", "Sensitivity (recall)", "Positive predictive value (precision)")
        (figure, axes), legend = self._frame(*names, len(self._lines)), []
        for line in self._lines:
            axes.axhline(line.truth.mean(), **GUIDE)
            points = curves.mean_precision(line.scored, line.code)
            (drawn,) = axes.plot(curves.STEPS, points, markevery=0.2, **series(line.position))
            legend.append((drawn, _named(line, "AP", 1)))
        caption = (
            f"{self._averaged}The dotted line is the prevalence, which is what guessing gives. AP is average "
            "precision."
        )
        return self._add("precision-recall", figure, legend, caption, self._lines)

    def calibration(self) -> Picture:
        found = self._found
        figure, axes = self._frame("Calibration", "", "Observed proportion", len(self._risks) + 2)
        bottom = 0.6 + LINE * (len(self._risks) + 2)
        below = canvas.panel(figure, 0.65, bottom, _WIDTH, _HISTOGRAM - 0.08)
        axes.set_position(
            axes.get_position()
            .shrunk(1, 1 - _HISTOGRAM / _HEIGHT)
            .translated(0, _HISTOGRAM / figure.get_figheight())
        )
        axes.plot([0, 1], [0, 1], **GUIDE)
        points = curves.reliability(found.truth, found.risk, found.n_rows)
        legend, reach = list[tuple[Any, str]](), max(map(np.max, points))
        for line in self._risks:
            if (curve := smooth_curve(line.scored, line.code)) is None:
                continue
            colour, reach = (
                series(line.position)["color"],
                max(reach, curve.predicted[-1], curve.observed.max()),
            )
            if curve.low is not None and curve.high is not None:
                axes.fill_between(
                    curve.predicted, curve.low, curve.high, color=colour, alpha=0.15, linewidth=0
                )
            style = ("-", "--", "-.")[line.position % 3]
            (drawn,) = axes.plot(curve.predicted, curve.observed, style, color=colour)
            legend.append((drawn, line.name + ", with its 95% band" * (curve.low is not None)))
        caption = (
            f"Predicted against observed risk of {found.outcome}. Where the curve is under the dotted line, "
            "the model overestimates the risk."
        )
        caption += " There are too few cases, or too few different risks, for a smooth curve." * (not legend)
        if found.n_rows >= 3 * FEWEST_SHOWN:
            axes.plot(*points, "o", color=canvas.BLUE, markerfacecolor="white", clip_on=False)
            caption += " Each circle is a group of rows with similar risks."
        top = min(1, 1.1 * reach + 1e-6)
        for sign, side, name, colour in [
            (1, found.truth, "with", "black"),
            (-1, ~found.truth, "without", "#aaaaaa"),
        ]:
            if side.sum() >= (fewest := FEWEST_SHOWN * found.scored.n_repeats):
                shares, edges = histogram(found.risk[side], np.linspace(0, top, _N_BINS + 1), fewest)
                drawn_bars = below.stairs(sign * shares / shares.max(), edges, fill=True, color=colour)
                legend.append((drawn_bars, f"Risks of those {name} the outcome"))
        limits = (-0.02 * top, 1.02 * top)
        axes.set(xlim=limits, ylim=limits, xticklabels=[])
        below.set(xlim=limits, ylim=(-1.1, 1.1), yticks=[], xlabel="Predicted risk")
        below.spines["left"].set_visible(False)
        return self._add(
            "calibration", figure, legend or [(axes.lines[0], "Perfect calibration")], caption, self._risks
        )

    def decision(self) -> Picture:
        found, share = self._found, max(self._found.truth.mean(), 1e-3)
        # Beyond the highest risks, every curve is the same as acting on none.
        last = min(0.95, max(2 * share, 1.1 * (found.cutoff or 0), 1.1 * np.quantile(found.risk, 0.99)))
        # A rule that says yes or no can be acted on as it is.
        lines = [
            line
            for line in self._lines
            if (line.is_risk and line.code == found.code)
            or (line.name in found.existing and np.isin(line.risk, (0, 1)).all())
        ]
        figure, axes = self._frame(
            "Decision curve", "Cut-off (the risk at which to act)", "Net benefit", len(lines) + 2
        )
        thresholds, legend, lowest = np.linspace(0, last, 100), [], -0.15 * share
        for line in lines:
            benefit = curves.net_benefit(line.truth, line.risk, thresholds)
            lowest = min(lowest, 1.1 * benefit.min())
            legend.append(
                (axes.plot(thresholds, benefit, markevery=0.2, **series(line.position))[0], line.name)
            )
        of_all = curves.net_benefit(found.truth, np.ones(len(found.risk)), thresholds)
        legend.append((axes.plot(thresholds, of_all, "--", color=canvas.GREY)[0], "Act on all"))
        legend.append((axes.axhline(0, color="black", linewidth=0.8), "Act on none"))
        # Harm at the cut-off in use must stay in view, however great.
        at_cutoff = curves.net_benefit(found.truth, found.risk, np.array([found.cutoff or 0])).item()
        axes.set(xlim=(0, last), ylim=(min(max(lowest, -share), 1.15 * at_cutoff), 1.08 * share))
        axes.locator_params(nbins=5)
        caption = "The model is useful at the cut-offs where its curve lies above all the others."
        if found.cutoff:
            axes.axvline(found.cutoff, **GUIDE)
            caption += f" The dotted line marks the cut-off in use, {found.cutoff:.3g}."
        return self._add("decision", figure, legend, caption, lines)


def _named(line: _Line, abbreviation: str, which: int) -> str:
    area = curves.mean_areas(line.scored, line.code)[which]
    return line.name if np.isnan(area) else f"{line.name} ({abbreviation} {area:.3f})"
