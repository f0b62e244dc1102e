"""Tests on a column, such as `age >= 65` or `site = A|B`. They are parsed, never evaluated as code."""

import operator
import re
from dataclasses import dataclass

import numpy as np

_FORM = re.compile(r"\s*(.+?)\s*(<=|>=|==|!=|<|>|=)\s*(.*?)\s*")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
# What a test gives, besides 1 and 0.
GAP, UNSETTLED = -1, -2
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition | None":
        """
        >>> str(Condition.parse("ward=='ICU'").opposite())
        'ward != ICU'
        """
        form = _FORM.fullmatch(text)
        return cls(form[1].strip("'\""), form[2].replace("==", "="), form[3].strip("'\"")) if form else None

    def opposite(self) -> "Condition":
        return Condition(self.column, _OPPOSITE[self.sign], self.value)

    def compare(self, values: np.ndarray, bounds: np.ndarray, threshold: float) -> np.ndarray:
        """1 or 0, or UNSETTLED where a censored value, whose sign is in `bounds`, may lie on either side.

        >>> Condition("mic", ">", "2").compare(np.full(5, 2.0), np.array(["", ">", "<=", ">=", "<"]), 2)
        array([ 0,  1,  0, -2,  0])
        """
        lowest = np.where(np.isin(bounds, ("<", "<=")), -np.inf, values)
        highest = np.where(np.isin(bounds, (">", ">=")), np.inf, values)
        lowest = np.where(bounds == ">", np.nextafter(values, np.inf), lowest)
        highest = np.where(bounds == "<", np.nextafter(values, -np.inf), highest)
        at_lowest, at_highest = (ORDERINGS[self.sign](end, threshold) for end in (lowest, highest))
        return np.where(np.isnan(values), GAP, np.where(at_lowest == at_highest, at_lowest, UNSETTLED))

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value}"
