"""The columns that an option names."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate

from binfeat_dask.errors import InputError, suggest


def matches(pattern: str, names: Collection[str]) -> list[str]:
    """The names that fit a name, a wildcard pattern or a FIRST..LAST range."""
    pattern = pattern.strip()
    first, dots, last = pattern.partition("..")
    if pattern in names:
        return [pattern]
    if dots and first in names and last in names:
        ordered = list(names)
        return ordered[ordered.index(first) : ordered.index(last) + 1]
    return list(filter(re.compile(translate(pattern)).match, names))


def match_names(patterns: Iterable[str], names: Collection[str], flag: str) -> list[str]:
    """Each pattern must match some name."""
    found: list[str] = []
    for pattern in _rejoined(list(patterns), names):
        if not (fitting := matches(pattern, names)):
            raise InputError(f"{flag} {pattern.strip()!r} matches no column. {suggest(pattern, names)}")
        found += fitting
    return found


def _rejoined(items: list[str], names: Collection[str]) -> list[str]:
    """The command line cuts a list at its commas, and with it a name such as `age, years`."""
    for at in range(len(items) - 1):
        for name in (f"{items[at]}, {items[at + 1]}", f"{items[at]},{items[at + 1]}"):
            if name in names and not (items[at] in names and items[at + 1] in names):
                return [*items[:at], name, *_rejoined(items[at + 2 :], names)]
    return items


def column_and_value(item: str, names: Collection[str]) -> tuple[str, str] | None:
    """The two parts of COL=VALUE, either of which may hold an equals sign itself.

    >>> column_and_value("a (b=c)=<=1", ["a (b=c)"]), column_and_value("<=1", ["a"])
    (('a (b=c)', '<=1'), None)
    """
    cuts = [found.start() for found in re.finditer(r"(?<=[^<>!=])=", item)]
    if not cuts or item in names:
        return None
    cut = next((cut for cut in cuts if item[:cut].strip() in names), cuts[0])
    return item[:cut].strip(), item[cut + 1 :].strip()
