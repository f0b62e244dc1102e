"""What the text in a cell means, and which texts are one level."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from binfeat_dask.data.numbers import parse_number

MISSING_WORDS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "<null>", ".", "-", "--", "–", "—"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
BIT_WORDS = {
    **dict.fromkeys(["1", "yes", "y", "true", "+", "checked"], 1),
    **dict.fromkeys(["0", "no", "n", "false", "-", "unchecked"], 0),
}
# Up to so many values, a column is an ordinary predictor: never an id, a subject or free text.
FEW_LEVELS = 10
# Whether texts that differ in case are one level: always, never, or where they are plainly one word.
Merging = Literal["always", "never", "words"]
# Japanese and Chinese keyboards type these. NFKC would do it too, but makes 102 of 10².
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:[.,]0{1,2})?")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")
_FORMULA = re.compile(r"[A-Za-z]\S*[\d(=][A-Za-z]{2}\S*")
_GENOTYPE = re.compile(r"(?:(.)\1+)+")


@dataclass(frozen=True)
class Levels:
    """A column as its distinct values and, for each row, an index into them or -1 for a gap."""

    names: tuple[str, ...]
    codes: np.ndarray
    # The other spellings that were merged into a level, each with that level.
    merged: tuple[tuple[str, str], ...] = ()

    def spread(self, per_level: Collection[object], gap: object) -> np.ndarray:
        """One value for each row, from one for each level."""
        return np.array([*per_level, gap], dtype=object if isinstance(gap, str) else None)[self.codes]

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    def texts(self) -> np.ndarray:
        return self.spread(self.names, "")

    def bits(self) -> list[int] | None:
        """0 or 1 for each level, if all are ways of writing those."""
        is_bits = all(fold(name) in BIT_WORDS for name in self.names)
        return [BIT_WORDS[fold(name)] for name in self.names] if is_bits else None

    def find(self, text: str) -> int | None:
        """The level that the user means by `text`."""
        if (code := self._finder(spell(text))) is not None:
            return code
        bits, bit = self.bits() or [], BIT_WORDS.get(fold(spell(text)))
        return bits.index(bit) if bit in bits else None

    @cached_property
    def _finder(self) -> Callable[[str], int | None]:
        return level_finder(self.names)


def spell(value: object, *, verbatim: bool = False) -> str:
    """One text for a value, however it was stored.

    >>> [spell(value) for value in (True, 2.0, "+1", " 3.0 ", "007", "1.10")]
    ['1', '2', '1', '3', '007', '1.10']
    """
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    text = " ".join(str(value).split())
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return (whole[1] or "") + whole[2] if whole and not verbatim else text


def fold(text: str) -> str:
    """What spellings of one word share."""
    return _bare(text).casefold()


def _bare(text: str) -> str:
    return text.removesuffix(".") or text


def spellings(cells: pd.Series, *, verbatim: bool = False) -> Levels:
    """Each distinct value as text, with nothing merged and only empty cells as gaps."""
    codes, distinct = pd.factorize(cells)
    return Levels(tuple(spell(value, verbatim=verbatim) for value in distinct.tolist()), codes)


def labelled(cells: pd.Series, labels: Mapping[str, str]) -> pd.Series:
    """Each code's label, as a declared level. An empty label is a gap, and a code with none stands out."""
    written, names = spellings(cells), set(labels.values())
    texts = [
        labels.get(text, text if text in names or np.isnan(parse_number(text, "point")) else f"code {text}")
        for text in written.names
    ]
    return pd.Series(written.spread(texts, "")).replace("", None).astype("str").astype("category")


def gap_words(missing: Collection[str], levels: Collection[str], *, declared: bool = False) -> set[str]:
    """The texts that mean missing, in lower case. A dash is a level beside plus signs, and Na beside K."""
    stated = {"", *(spell(word).casefold() for word in missing)}
    if declared:
        return stated
    meant = {"-"} if any(set(text) == {"+"} for text in levels) else set()
    if "Na" in levels and any(re.fullmatch(r"K|[A-MO-Z][a-z]", text) for text in levels):
        meant.add("na")
    return (stated | MISSING_WORDS) - meant


def settle(written: Levels, gaps: Collection[str], merging: Merging) -> Levels:
    """Sorted levels, each under its commonest spelling."""
    uses: dict[str, int] = defaultdict(int)
    for text, n_rows in zip(written.names, written.counts().tolist(), strict=True):
        if text.casefold() not in gaps:
            uses[text] += n_rows
    alike = defaultdict(list)
    for text in sorted(uses, key=lambda text: (-uses[text], text)):
        alike[text if merging == "never" else fold(text)].append(text)
    level_of: dict[str, str] = {}
    for texts in alike.values():
        is_one = len(texts) == 1 or merging == "always" or _is_one_word(texts, even_if_short=len(alike) > 1)
        first: dict[str, str] = {}
        for text in texts:
            level_of[text] = texts[0] if is_one else first.setdefault(_bare(text), text)
    names = sorted(set(level_of.values()), key=_natural_order)
    code_of = {name: code for code, name in enumerate(names)}
    codes = written.spread(
        [code_of[level_of[text]] if text in level_of else -1 for text in written.names], -1
    )
    return Levels(tuple(names), codes, tuple(pair for pair in level_of.items() if pair[0] != pair[1]))


def read_levels(cells: pd.Series, merging: Merging) -> Levels:
    written = spellings(cells)
    return settle(written, gap_words((), written.names), merging)


def texts_of(cells: pd.Series) -> list[str]:
    """Each cell's text, and "" for a gap."""
    written = spellings(cells)
    return written.spread(
        [text * (text.casefold() not in MISSING_WORDS) for text in written.names], ""
    ).tolist()


def _is_one_word(texts: Sequence[str], *, even_if_short: bool) -> bool:
    """Whether texts that differ in case are only a word in lower case, in capitals or capitalised.

    A letter or two is only taken for a word beside other levels, as m is beside F: A and a alone are alleles.

    >>> [_is_one_word(texts, even_if_short=True) for texts in (["Mild", "MILD"], ["AA", "aa"], ["Ab", "aB"])]
    [True, False, False]
    """
    letters = "".join(filter(str.isalpha, texts[0].casefold()))
    if len(set(map(_bare, texts))) == 1 or fold(texts[0]) in {*BIT_WORDS, "ja", "si", "sí", "ok"}:
        return True
    if _GENOTYPE.fullmatch(letters) and not set(letters) <= set("iv"):
        return False
    # Co is not CO, and c1ccncc1 is not C1CCNCC1.
    if (len(letters) == 2 and not any(map(str.islower, texts))) or _FORMULA.fullmatch(texts[0]):
        return False
    words = (word for text in texts for word in re.findall(r"[^\W\d_]+", text))
    is_regular = all(word.islower() or word.isupper() or word.istitle() for word in words)
    return is_regular and (even_if_short or len(letters) > 2)


def level_finder(levels: Sequence[str]) -> Callable[[str], int | None]:
    """Gives a text's place among the levels, if it is one of them or can only be a spelling of one."""
    exact = {_bare(level): code for code, level in enumerate(levels)}
    exact |= {level: code for code, level in enumerate(levels)}
    alike: dict[str | float, list[int]] = defaultdict(list)

    def key(text: str) -> str | float:
        # 1.5 is 1.50, and 42 is 0042, as a spreadsheet may save either.
        return fold(text) if np.isnan(number := parse_number(text, "point")) else number

    def find(text: str) -> int | None:
        if (code := exact.get(text, exact.get(_bare(text)))) is not None:
            return code
        if not alike:
            for at, level in enumerate(levels):
                alike[key(level)].append(at)
        if len(codes := alike.get(key(text), [])) != 1:
            return None
        if isinstance(key(text), float):
            return None if re.match(r"0\d", text) else codes[0]
        return codes[0] if _is_one_word([text, levels[codes[0]]], even_if_short=True) else None

    return find


def _natural_order(text: str) -> tuple[float, str, str]:
    return float(text) if _DECIMAL.fullmatch(text) else np.inf, text.casefold(), text
