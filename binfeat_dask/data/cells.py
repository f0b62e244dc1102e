"""What the text in a cell means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

MISSING_WORDS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "<null>", ".", "-", "--", "–", "—"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
BIT_WORDS = {
    **dict.fromkeys(["1", "yes", "y", "true", "+"], 1),
    **dict.fromkeys(["0", "no", "n", "false", "-"], 0),
}
# Japanese and Chinese keyboards type these. NFKC would do it too, but makes 102 of 10².
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class Levels:
    """A column as its distinct values and, for each row, an index into them or -1 for a gap."""

    names: tuple[str, ...]
    codes: np.ndarray

    def spread(self, per_level: Collection[object], gap: object) -> np.ndarray:
        """One value for each row, from one for each level."""
        return np.array([*per_level, gap], dtype=object if isinstance(gap, str) else None)[self.codes]

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    def texts(self) -> np.ndarray:
        return self.spread(self.names, "")

    def bits(self) -> list[int] | None:
        """0 or 1 for each level, if all are ways of writing those."""
        keys = list(map(fold, self.names))
        return [BIT_WORDS[key] for key in keys] if all(key in BIT_WORDS for key in keys) else None

    def find(self, text: str) -> int | None:
        """The level that the user means by `text`."""
        key = fold(spell(text))
        keys = list(map(fold, self.names))
        if key in keys:
            return keys.index(key)
        bits = self.bits() or []
        return bits.index(BIT_WORDS[key]) if BIT_WORDS.get(key) in bits else None


def spell(value: object) -> str:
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
    return (whole[1] or "") + whole[2] if whole else text


def fold(text: str) -> str:
    """What spellings of one level share."""
    return text.casefold().removesuffix(".") or text


def read_levels(
    cells: pd.Series,
    missing: Collection[str] = (),
    *,
    fold_case: bool = True,
    known: Collection[str] | None = None,
) -> Levels:
    """Sorted levels. Spellings that differ in case, spacing or a last full stop are one, under the commonest.

    A dash is a level beside plus signs, here or among the levels `known` from training, and else a gap.
    """
    codes, distinct = pd.factorize(cells)
    texts = [spell(value) for value in distinct.tolist()]
    gaps = MISSING_WORDS | {spell(word).casefold() for word in missing}
    if any(set(text) == {"+"} for text in (texts if known is None else known)):
        gaps -= {"-"}
    uses: Counter[str] = Counter()
    for text, n_rows in zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        if text.casefold() not in gaps:
            uses[text] += n_rows
    key = fold if fold_case else str
    commonest: dict[str, str] = {}
    for text in sorted(uses, key=lambda text: (-uses[text], text)):
        commonest.setdefault(key(text), text)
    names = sorted(commonest.values(), key=_natural_order)
    code_of = {key(name): code for code, name in enumerate(names)}
    recoded = [-1 if text.casefold() in gaps else code_of[key(text)] for text in texts]
    return Levels(tuple(names), np.array([*recoded, -1])[codes])


def _natural_order(text: str) -> tuple[float, str, str]:
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else np.inf, text.casefold(), text
