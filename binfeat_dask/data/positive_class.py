"""Which of two classes is the one to detect, if the user has not said."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from binfeat_dask.data.levels import fold

_YES = re.compile(
    r"\+|y|yes|ja|oui|s[iíì]|sim|tak|ano|evet|да|是|はい|有|あり|true|wahr|vrai|verdadero|vero|checked|present"
    r"|pos|positi[vef]+[oa]?|阳性|陽性|r|r[eé]sist[ae]nt[e]?|non-?susceptible|cases?|fall|cas|caso|event|active"
    r"|dead|died|death|deceased|ill|sick|diseased?|affected|abnormal|malignant"
)
_NO = re.compile(
    r"-|n|no|nein|non|nee|nej|nei|n[aã]o|nie|ne|hayır|нет|否|いいえ|無|なし|false|falsch|faux|falso|unchecked"
    r"|absent|none|neg|n[eé]gati[vef]+[oa]?|阴性|陰性|susceptible|sensitive|sensible|controls?|kontrolle|témoin"
    r"|no event|alive|lived|survived|healthy|well|normal|benign"
)
# Letters that mean yes or no only beside their partner.
_PAIRS = {("n", "s"): "s", ("f", "t"): "t", ("0", "1"): "1", ("-1", "1"): "1", ("i", "s"): "i"}


def default_positive(
    names: Sequence[str], counts: Collection[int], *, by_minority: bool = False
) -> str | None:
    """Of two classes, the one that says yes or whose partner says no; or else the minority.

    >>> [default_positive(names, [9, 1]) for names in (["1", "0"], ["Cad", "Normal"], ["1", "2"])]
    ['1', 'Cad', '2']
    """
    if len(names) != 2:
        return None
    first, second = map(fold, names)
    lean = _lean(first, second) - _lean(second, first)
    if lean and not by_minority:
        return names[0 if lean > 0 else 1]
    # Of two equal classes, the later.
    return names[-1 - int(np.array(counts)[::-1].argmin())]


def _lean(label: str, other: str) -> int:
    """Above 0 if the label says yes, and below if it says no."""
    if (yes := _PAIRS.get((min(label, other), max(label, other)))) is not None:
        return 1 if label == yes else -1
    return bool(_YES.fullmatch(label)) - bool(_NO.fullmatch(label))
