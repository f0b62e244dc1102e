"""Groups of near copies, found from 0/1 features alone."""

import numpy as np

from binfeat_dask.data.matrix import varies
from binfeat_dask.errors import InputError
from binfeat_dask.packed import pack

# Distances take memory by the square of the rows.
MOST_LINEAGE_ROWS = 15_000
# A sample of this many columns gives each distance to within about 1% of the columns.
_MOST_COLUMNS = 16_384
_ROWS_JUDGED = 600
_CUTS_TRIED = 24
_LEAST_SILHOUETTE = 0.1
# The sum of two z-scores, each widened by pairs that are counted from both sides.
_LEAST_EVIDENCE = 9


def derive_lineages(bits: np.ndarray) -> np.ndarray | None:
    """By average linkage on Hamming distance, numbered by first row. None if the rows show no descent."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(bits) > MOST_LINEAGE_ROWS:
        raise InputError(
            f"lineages are derived for at most {MOST_LINEAGE_ROWS:,} samples, and there are {len(bits):,}. "
            "Give your own with --groups FILE, or use --groups none."
        )
    # RandomState's stream is frozen, so the groups are the same under every NumPy release.
    random = np.random.RandomState(0)
    ones = _varying(bits, random)
    judged = random.permutation(len(bits))[:_ROWS_JUDGED]
    if min(ones.shape) < 4 or (found := _inheritance(ones, judged, random)) is None:
        return None
    inheritance, to_others = found
    to_others[np.arange(len(judged)), judged] = np.nan
    # Sporadic genes set every pair apart, so that no sample has a near copy until they are left out.
    is_blurred = np.nanmedian(np.nanmin(to_others, axis=1)) > np.nanmedian(to_others) / 4
    if is_blurred:
        ones = ones[:, inheritance >= np.quantile(inheritance[inheritance > 0], 0.98) / 2]
    words = pack(ones)
    distances = np.concatenate(
        [_hamming(words[row], words[row + 1 :]) for row in range(len(words))], dtype=float
    )
    tree = linkage(distances, "average")
    clusters = fcluster(tree, np.median(distances, overwrite_input=True) / 2, "distance")
    if is_blurred:
        among = np.array([_hamming(words[row], words[judged]) for row in judged], float)
        heights = np.linspace(np.median(tree[:, 2]), tree[-1, 2], _CUTS_TRIED, endpoint=False)
        cuts = [fcluster(tree, height, "distance") for height in heights]
        scores = np.array([_silhouette(among, cut[judged]) for cut in cuts])
        if scores.max() < _LEAST_SILHOUETTE:
            return None
        # Deep clades score about as well as the lineages in them, and would leave few groups.
        if _silhouette(among, clusters[judged]) < 0.9 * scores.max():
            clusters = cuts[int(np.argmax(scores >= 0.97 * scores.max()))]
    _, first_rows, codes = np.unique(clusters, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[codes] if 1 < len(first_rows) < len(bits) else None


def _varying(bits: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    varying = np.flatnonzero(varies(bits))
    if len(varying) > _MOST_COLUMNS:
        varying = np.sort(random.choice(varying, _MOST_COLUMNS, replace=False))
    chosen = np.asarray(bits.take(varying, axis=1))
    ones = chosen == 1
    if chosen.min(initial=0) < 0:
        # A gap takes its column's commoner value, so that poor coverage does not look like kinship.
        ones |= (chosen < 0) & (ones.sum(axis=0) > (chosen == 0).sum(axis=0))
    return ones


def _inheritance(
    ones: np.ndarray, judged: np.ndarray, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray] | None:
    """How far each column is shared with the nearest relative, and the judged rows' distances to all.

    Relatives are found on one half of the columns and checked on the other. None if that shows no kinship.
    """
    in_first = random.permutation(ones.shape[1]) % 2 == 0
    inheritance, total, evidence = np.zeros(ones.shape[1]), np.zeros((len(judged), len(ones))), 0.0
    for half in (in_first, ~in_first):
        words = pack(ones.compress(half, axis=1))
        distances = np.array([_hamming(words[row], words) for row in judged], float)
        total += distances
        # A sample with few sporadic genes is near to all, and related to none for that.
        distances -= distances.mean(axis=0)
        distances[np.arange(len(judged)), judged] = np.inf
        own, theirs = (
            ones[rows].compress(~half, axis=1).astype("f4") for rows in (judged, distances.argmin(axis=1))
        )
        shares = own.mean(axis=0)
        for part in (own, theirs):
            part -= part.mean(axis=0)
        shared, variances = (own * theirs).mean(axis=0), (own**2).mean(axis=0) * (theirs**2).mean(axis=0)
        inheritance[~half] = shared / np.sqrt(variances + 1 / len(judged) ** 2)
        # Less each sample's load of rare genes, which a neighbour may share without descent.
        load = np.linalg.qr(np.column_stack([np.ones_like(shares), shares, shares * (shares < 0.5)]))[0]
        for part in (own, theirs):
            part -= part @ load @ load.T
        by_chance = np.sqrt(((own**2).mean(axis=0) * (theirs**2).mean(axis=0)).sum() / len(judged))
        evidence += (own * theirs).mean(axis=0).sum() / (by_chance + 1e-9)
    return (inheritance, total) if evidence > _LEAST_EVIDENCE and inheritance.max() > 0 else None


def _hamming(row: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.bitwise_count(others ^ row).sum(axis=1, dtype=np.uint16)


def _silhouette(distances: np.ndarray, clusters: np.ndarray) -> float:
    """Rousseeuw's mean, in which a row that is alone counts 0."""
    _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0
    sums, rows = distances @ np.eye(len(sizes))[codes], np.arange(len(codes))
    inside, outside = sums[rows, codes] / np.maximum(sizes[codes] - 1, 1), sums / sizes
    outside[rows, codes] = np.inf
    nearest = outside.min(axis=1)
    return float(
        np.mean((sizes[codes] > 1) * (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-9))
    )
