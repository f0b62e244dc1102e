"""Short lists and counts for messages."""

from collections.abc import Iterable

_LONGEST_NAME = 40


def some(names: Iterable[object], most: int = 3) -> str:
    """The first few names, quoted, and how many are left.

    >>> some("abcde")
    "'a', 'b', 'c' and 2 more"
    """
    texts = [str(name) for name in names]
    shown = (text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…" for text in texts[:most])
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(repr, shown)) + more


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
