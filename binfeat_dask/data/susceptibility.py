"""A laboratory's categories of susceptibility: S, I and R, as written or from MICs and two breakpoints."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from binfeat_dask.data.levels import Levels, fold, read_levels
from binfeat_dask.data.numbers import BOUND, bound_of, parse_number
from binfeat_dask.errors import InputError

NO_CATEGORY = "-"
_WORDS = {
    **dict.fromkeys(["s", "susceptible", "sensitive"], "S"),
    **dict.fromkeys(["i", "intermediate"], "I"),
    **dict.fromkeys(["r", "resistant"], "R"),
}
# One dilution is written as 0.06, 0.0625 or 0.064.
_ROUNDING = 1.1


class Categories(NamedTuple):
    """A letter for each row, as the laboratory reported it, and for each class, as a call of it reads."""

    of_rows: str
    of_classes: str


class Breakpoints(NamedTuple):
    """As in CLSI's tables: susceptible up to the first, and resistant from the second."""

    susceptible: float
    resistant: float

    @classmethod
    def parse(cls, text: str) -> "Breakpoints":
        low, _, high = text.partition("/")
        found = cls(parse_number(low.strip(), "point"), parse_number(high.strip(), "point"))
        if not 0 < found.susceptible * _ROUNDING < found.resistant:
            raise InputError(
                f"--breakpoints cannot be {text!r}. Give the highest susceptible MIC and the lowest "
                "resistant one, as in 0.06/1. For EUCAST's S ≤ 1 and R > 2, that is 1/4."
            )
        return found

    def category(self, mic: float, bound: str = "") -> str:
        """An MIC between two dilutions counts as the higher. A bound may leave the category open.

        >>> [Breakpoints(0.06, 1).category(*mic) for mic in [(0.064,), (0.5,), (0.75,), (0.5, ">"), (0.25, "<=")]]
        ['S', 'I', 'R', 'R', '']
        """  # noqa: E501
        at = 2 * mic if bound == ">" else mic
        is_high = at > self.resistant / 2 * _ROUNDING
        found = "S" if at <= self.susceptible * _ROUNDING else "R" if is_high else "I"
        return found if found == {"<": "S", ">": "R"}.get(bound[:1], found) else ""

    def applied_to(self, mics: Levels, column: str, mark: str) -> Levels:
        categories = []
        for text in mics.names:
            # A combination, as in 16/4, goes by its first drug.
            mic = parse_number(BOUND.sub("", text).partition("/")[0], mark)
            if not mic > 0 and fold(text) not in _WORDS:
                raise InputError(
                    f"--breakpoints: {column!r} holds {text!r}, which is no MIC. Use concentrations, not "
                    f"their logarithms, or leave such rows out with --missing '{column}={text}'."
                )
            categories.append(_WORDS.get(fold(text)) or self.category(mic, bound_of(text)))
        return read_levels(pd.Series(mics.spread(categories, "")), "never")


def categories_of(labels: Levels, relabel: Mapping[str, str]) -> str:
    """Merging I into another class changes what is learned, and not what the laboratory reported."""
    renamed = {labels.find(old): new for old, new in relabel.items()}
    letters = [
        _WORDS.get(fold(name)) or _WORDS.get(fold(renamed.get(code, "")), NO_CATEGORY)
        for code, name in enumerate(labels.names)
    ]
    return "".join(labels.spread(letters, NO_CATEGORY))


def class_categories(of_rows: str, y: np.ndarray) -> str:
    """A class that holds S or R rows is a call of that. Empty unless the classes set S and R apart."""
    letters = np.array(list(of_rows))
    held = [set(letters[y == code]) for code in range(y.max() + 1)]
    calls = "".join(next((letter for letter in "SRI" if letter in own), NO_CATEGORY) for own in held)
    return calls if {"S", "R"} <= set(calls) and not any({"S", "R"} <= own for own in held) else ""


def merges_categories(classes: Sequence[str]) -> bool:
    """Whether one of them is set against the rest, as in R and not R."""
    return any(label.startswith("not ") and fold(label[4:]) in _WORDS for label in classes)
