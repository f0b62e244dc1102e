"""The columns that a selector must choose, and those that it must not."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from binfeat_dask.data.patterns import match_names
from binfeat_dask.data.wording import some
from binfeat_dask.errors import InputError


class Steering(NamedTuple):
    """Names, wildcards or ranges, as `--drop` takes."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        given = (settings.get(name) or () for name in cls._fields)
        return cls(*(tuple(map(str, one if isinstance(one, list | tuple) else [one])) for one in given))

    def positions(self, columns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Of the included columns and of the excluded ones."""
        position = {name: at for at, name in enumerate(columns)} if any(self) else {}
        forced, barred = (
            {*match_names(patterns, position, f"--{name}")} for name, patterns in self._asdict().items()
        )
        if both := sorted(forced & barred):
            raise InputError(f"--include and --exclude both name {some(both)}. Choose one.")
        if len(barred) == len(columns):
            raise InputError("--exclude names every column. Leave some to choose from.")
        first, second = (
            np.array(sorted(position[name] for name in names), int) for names in (forced, barred)
        )
        return first, second


UNSTEERED = Steering()
