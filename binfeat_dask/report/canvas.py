"""Making figures and saving them. Margins are set in inches, since automatic layout draws a figure twice."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from binfeat_dask.report.blocks import Picture
from binfeat_dask.store.atomic import replacing
from binfeat_dask.text import printable

# Okabe and Ito's colours. A series also has a marker of its own, so that none depends on colour.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX*"
BLUE, RED = _COLOURS[:2]
GREY = "#777777"
MOST_SERIES = len(_COLOURS)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":"}
LINE = 0.19
_FONT_SIZE, _LONGEST_LABEL = 9, 60
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": _FONT_SIZE + 1,
    "axes.titley": 1.0,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": _FONT_SIZE,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 170,
    "svg.fonttype": "none",
    "svg.hashsalt": "binfeat",
    # Dollar signs in a user's names are not mathematics.
    "text.parse_math": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def series(position: int) -> dict[str, Any]:
    return {"color": _COLOURS[position % len(_COLOURS)], "marker": _MARKERS[position % len(_MARKERS)]}


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """One line that XML can hold. The middle goes, since labels often differ only at their ends.

    >>> label("abcdefghij", 7)
    'abc…hij'
    """
    text = printable(text).replace("\n", " ")
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2) :]}"


def width_of(texts: Iterable[str], size: float = _FONT_SIZE) -> float:
    """Of the widest, in inches."""
    font = FontProperties(size=size)
    widths = (text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts)
    return max(widths, default=0) / 72


def panel(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def framed(
    width: float,
    height: float,
    left: float = 0.65,
    bottom: float = 0.5,
    right: float = 0.2,
    top: float = 0.35,
) -> tuple[Figure, Axes]:
    figure = Figure((left + width + right, bottom + height + top))
    return figure, panel(figure, left, bottom, width, height)


def add_legend(figure: Figure, entries: list[tuple[Any, str]], left: float = 0.1, columns: int = 1) -> None:
    """In the bottom margin, which needs a `LINE` for each of its rows."""
    handles, texts = zip(*entries, strict=True)
    corner = (left / figure.get_figwidth(), 0.0)
    figure.legend(handles, texts, loc=corner, ncols=columns, labelspacing=0.4)


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser has other fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _as_svg(figure: Figure) -> str:
    drawn = io.StringIO()
    with drawing():
        figure.savefig(drawn, format="svg", metadata=_NO_METADATA)
    return drawn.getvalue()


class FigureWriter:
    """Turns one dataset's figures into pictures for the page, and into files if there is a folder."""

    def __init__(
        self, dataset: str, folder: Path | None, taken: set[str], drawn: dict[str, Figure] | None = None
    ) -> None:
        self._drawn = drawn
        self._dataset, self._folder, self._taken = dataset, folder, taken

    def add(self, name: str, figure: Figure, title: str, caption: str = "") -> Picture:
        name = self._unique(f"{self._dataset}-{name}")
        svg = _as_svg(figure)
        if self._drawn is not None:
            # Without this, a notebook shows it only once pyplot has drawn something.
            vars(figure)["_repr_svg_"] = partial(_as_svg, figure)
            self._drawn[name] = figure
        if self._folder:
            with replacing(self._folder / f"{name}.svg") as file:
                file.write(svg.encode())
            with replacing(self._folder / f"{name}.pdf") as file:
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})
        # Every figure numbers its groups from 1, and a page's ids must differ.
        return Picture(name, title, caption, re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))

    def _unique(self, wanted: str) -> str:
        name = stem = re.sub(r"[^\w-]+", "_", wanted, flags=re.ASCII).strip("_-")[-120:].lower()
        copies = 1
        while name in self._taken:
            copies += 1
            name = f"{stem}-{copies}"
        self._taken.add(name)
        return name
