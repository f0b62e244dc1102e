"""Binary trees, laid end to end in arrays."""

from typing import NamedTuple

import numpy as np

LEAF = -1


class Trees(NamedTuple):
    roots: np.ndarray  # the first node and first leaf of each tree, from which its links count
    column: np.ndarray  # LEAF at a leaf
    threshold: np.ndarray
    link: np.ndarray  # the left child, which the right one follows; at a leaf, its row of `shares`
    shares: np.ndarray
