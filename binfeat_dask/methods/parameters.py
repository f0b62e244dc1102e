"""The values that an estimator's parameters may take, which it lists in `parameter_rules`."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    wanted: str
    allows: Callable[[Any], Any]


def check_parameters(estimator: Any) -> None:
    """Each parameter must meet one of its rules. A rule of None allows None."""
    for name, rules in getattr(estimator, "parameter_rules", {}).items():
        value = getattr(estimator, name)
        if not any(rule.allows(value) if rule else value is None for rule in rules):
            wanted = " or ".join(rule.wanted if rule else "None" for rule in rules)
            owner = type(estimator).__name__
            raise ValueError(f"The {name!r} parameter of {owner} must be {wanted}. Got {value!r} instead.")


def reals(interval: str, kind: type = Real, called: str = "a number") -> Allowed:
    """
    >>> [reals("(0, 1]").allows(value) for value in (0, 0.5, 1, float("nan"), "1")]
    [False, True, True, False, False]
    """
    low, high = map(float, interval[1:-1].split(","))
    ends = [low] * (interval[0] == "[") + [high] * (interval[-1] == "]")

    def allows(value: Any) -> bool:
        return (
            isinstance(value, Real)
            and isinstance(value, kind)
            and (low < float(value) < high or value in ends)
        )

    return Allowed(f"{called} in the range {interval}", allows)


def integers(low: int, high: int | None = None) -> Allowed:
    return reals(f"[{low}, {high}]" if high else f"[{low}, inf)", Integral, "an int")


def words(*choices: str) -> Allowed:
    return Allowed(
        f"a str among {', '.join(choices)}", lambda value: isinstance(value, str) and value in choices
    )


COUNT = integers(1)
POSITIVE = reals("(0, inf)")
FLAG = Allowed("true or false", lambda value: isinstance(value, bool | np.bool_))
SEQUENCE = Allowed("a list", lambda value: np.ndim(value) > 0)
MAPPING = Allowed("a dict", lambda value: isinstance(value, Mapping))
FUNCTION = Allowed("a function", callable)
SEED = [
    integers(0, 2**32 - 1),
    Allowed("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    None,
]
CLASS_WEIGHTS = [words("balanced"), MAPPING, None]
