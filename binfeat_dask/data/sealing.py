"""A level that few training rows have may name a patient. A model file holds only its digest."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from binfeat_dask.data.codebook import Entry
from binfeat_dask.data.levels import BIT_WORDS, MISSING_WORDS

_SEALED = "sealed:"
# Grades and short codes name no one, and a spreadsheet may write them in other ways.
_COMMONPLACE = re.compile(r"-?\d{1,4}(?:[.,]\d+)?|.{0,2}|\W+")


def is_sealed(level: str) -> bool:
    return level.startswith(_SEALED)


def sealed(level: str) -> str:
    is_plain = _COMMONPLACE.fullmatch(level) or level.casefold() in {"none", *MISSING_WORDS, *BIT_WORDS}
    return level if is_plain else _SEALED + hashlib.sha256(level.encode()).hexdigest()[:16]


def reworded(entry: Entry, words: Mapping[str, str]) -> Entry:
    levels = tuple(words.get(level, level) for level in entry.levels)
    labels = {code: words.get(label, label) for code, label in entry.value_labels.items()}
    return entry.model_copy(update={"levels": levels, "value_labels": labels})


def unsealed(entry: Entry, texts: Iterable[str]) -> Entry:
    """With those levels in words again that the texts spell, in any usual case.

    >>> unsealed(Entry(kind="category", levels=(sealed("Dr Who"), "ward")), ["DR WHO"]).levels
    ('Dr Who', 'ward')
    """
    return reworded(entry, by_digest(texts))


def by_digest(texts: Iterable[str]) -> dict[str, str]:
    cases = (str, str.lower, str.upper, str.capitalize, str.title)
    forms = {case(text.removesuffix(".")) + end for text in texts for case in cases for end in ("", ".")}
    return {sealed(form): form for form in forms}
