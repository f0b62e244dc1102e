"""Users' text, made fit to show."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    r"""Spell out control characters, which a terminal would obey.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def first_few(names: Sequence[str], most: int) -> str:
    """
    >>> first_few("abcde", 3), first_few("ab", 3)
    ('a, b, c and 2 more', 'a, b')
    """
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
