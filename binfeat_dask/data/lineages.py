"""Groups of near copies, found from 0/1 features alone."""

import numpy as np

from binfeat_dask.errors import InputError

# Distances take memory by the square of the rows.
MOST_LINEAGE_ROWS = 15_000
# A sample of this many columns gives each distance to within about 1% of the columns.
_MOST_COLUMNS = 16_384


def derive_lineages(bits: np.ndarray) -> np.ndarray:
    """Average linkage on Hamming distance, cut at half the median distance. Numbered by first row."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(bits) > MOST_LINEAGE_ROWS:
        raise InputError(
            f"lineages are derived for at most {MOST_LINEAGE_ROWS:,} samples, and there are {len(bits):,}. "
            "Give your own with --groups FILE, or use --groups none."
        )
    distances = _hamming(_packed(bits))
    clusters = fcluster(linkage(distances, "average"), np.median(distances) / 2, "distance")
    _, first_rows, codes = np.unique(clusters, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[codes]


def _packed(bits: np.ndarray) -> np.ndarray:
    varying = np.flatnonzero((bits.max(axis=0) == 1) & (bits.view(np.uint8).min(axis=0) == 0))
    if len(varying) > _MOST_COLUMNS:
        # RandomState's stream is frozen, so the groups are the same under every NumPy release.
        varying = np.sort(np.random.RandomState(0).choice(varying, _MOST_COLUMNS, replace=False))
    chosen = bits.take(varying, axis=1)
    ones = chosen == 1
    # A gap takes its column's commoner value, so that poor coverage does not look like kinship.
    ones |= (chosen < 0) & (ones.sum(axis=0) > (chosen == 0).sum(axis=0))
    packed = np.packbits(ones, axis=1)
    return np.ascontiguousarray(np.pad(packed, ((0, 0), (0, 8 - packed.shape[1] % 8)))).view(np.uint64)


def _hamming(words: np.ndarray) -> np.ndarray:
    n_rows = len(words)
    distances = np.empty(n_rows * (n_rows - 1) // 2)
    start = 0
    for row in range(n_rows - 1):
        stop = start + n_rows - row - 1
        distances[start:stop] = np.bitwise_count(words[row + 1 :] ^ words[row]).sum(axis=1, dtype=np.uint16)
        start = stop
    return distances
