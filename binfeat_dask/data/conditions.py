"""Tests on a column, such as `age >= 65` or `site = A|B`. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Container
from dataclasses import dataclass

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

    @classmethod
    def unless_named(cls, text: str, names: Container[str]) -> "Condition | None":
        """A column's own name is no test, even if it holds a sign, as `Outcome (choice=Died)` does."""
        return None if text in names else cls.parse(text)

    def opposite(self) -> "Condition":
        return Condition(self.column, _OPPOSITE[self.sign], self.value)

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {self.value}"
