"""How near each kernel comes to what one core can do, as a matrix product or a plain loop shows that."""

from functools import partial

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from binfeat_dask.methods import C45Classifier, ForestClassifier
from binfeat_dask.methods.classifiers.svm.rbf_solver import _Products
from binfeat_dask.methods.extractors.tsne.forces import gradient
from binfeat_dask.methods.extractors.umap.descent import descend
from binfeat_dask.methods.numerics.neighbors import count_differing_bits, distance_blocks, nearest
from tests.benchmarks.forest import table
from tests.benchmarks.timing import best_seconds

RANDOM = np.random.default_rng(0)
SINGLE, DOUBLE, TALLY = "float32 product", "float64 product", "indexed tally"


def product(dtype):
    square = RANDOM.random((1500, 1500)).astype(dtype)
    return partial(np.matmul, square, square), 2 * len(square) ** 3


@njit
def _tally(sums, ranks, rows, loads):
    """The least that an exact search for a cut does with a row: find its rank, and add its weight there."""
    for _ in range(1000):
        for i in range(len(rows)):
            sums[ranks[rows[i]]] += loads[i]


def tally():
    ranks, rows = (RANDOM.permutation(5000).astype(np.uint32) for _ in range(2))
    return partial(_tally, np.zeros(5000, np.uint64), ranks, rows, np.ones(5000, np.uint64)), 1000 * 5000


def tsne():
    # A pair takes 2 subtractions, 7 products, 5 sums and a division.
    return partial(gradient, RANDOM.normal(size=(5000, 2)), csr_matrix((5000, 5000))), 15 * 5000**2


def umap():
    # An edge has one pull and five pushes an epoch, each of about 45 operations.
    graph = kneighbors_graph(RANDOM.normal(size=(3000, 5)), 15)
    return partial(descend, graph, RANDOM.normal(size=(3000, 2)), 1.6, 0.9, 200, 0), 45 * 6 * graph.nnz * 200


def exact_distances():
    X = RANDOM.normal(size=(2000, 200))
    return lambda: list(distance_blocks(X, X)), 3 * X.size * len(X)


def screened_neighbors():
    X = RANDOM.normal(size=(10_000, 200))
    return partial(nearest, X, 5), 2 * X.size * len(X)


def bit_distances():
    # A word takes a difference, a count and a sum, and is as wide as a float64.
    words = RANDOM.integers(2**63, size=(64, 2000), dtype=np.uint64)
    return partial(count_differing_bits, words, words.T.copy(), np.empty((2000, 2000))), 3 * words.size * 2000


def svm():
    X = RANDOM.normal(size=(20_000, 200))
    return partial(_Products(X, 0.005).weighted_sums, np.arange(1000), np.ones(1000)), 2 * X.size * 1000


def forest():
    X, y = table(5000, 20, 2, None)
    # scikit-learn's trees are grown by the same rule, and tell their nodes' sizes.
    trees = [tree.tree_ for tree in RandomForestClassifier(10, random_state=0).fit(X, y)]
    n_rows = np.mean([tree.n_node_samples[tree.children_left > 0].sum() for tree in trees])
    return partial(ForestClassifier(random_state=0).fit, X, y), 500 * n_rows * int(np.sqrt(X.shape[1]))


def c45():
    X, y = table(20_000, 20, 2, None)
    model = C45Classifier(prune=False, collapse=False)
    nodes = model.fit(X, y).tree_.nodes
    return partial(model.fit, X, y), nodes["weight"][nodes["n_children"] > 0].sum() * X.shape[1]


CEILINGS = {SINGLE: partial(product, np.float32), DOUBLE: partial(product, np.float64), TALLY: tally}
KERNELS = {
    tsne: SINGLE,
    umap: SINGLE,
    screened_neighbors: SINGLE,
    svm: DOUBLE,
    exact_distances: DOUBLE,
    bit_distances: DOUBLE,
    forest: TALLY,
    c45: TALLY,
}


def main():
    print("| Kernel | Billions a second | Ceiling | Its billions | Share |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        for kernel, ceiling in KERNELS.items():
            calls, counts = zip(kernel(), CEILINGS[ceiling](), strict=True)
            own, most = np.divide(counts, best_seconds(calls, rounds=5)) / 1e9
            print(
                f"| {kernel.__name__} | {own:.3g} | {ceiling} | {most:.3g} | {own / most:.0%} |", flush=True
            )


if __name__ == "__main__":
    main()
