"""Our t-SNE against openTSNE's two gradients, on one core: fit on 90% of a table, and place the rest."""

import time

import numpy as np
from openTSNE import TSNE
from openTSNE.affinity import PerplexityBasedNN
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_classification
from sklearn.manifold import trustworthiness
from threadpoolctl import threadpool_limits

from binfeat_dask import Job
from binfeat_dask.methods import TSNEMap

TABLES = ("spect", "ring_100vs500", "car_evaluation", "digits", "ring_1500vs3000", "tall")
# Below this many rows, interpolation takes many times as long as Barnes-Hut.
LEAST_ROWS_FOR_FFT = 3000
# Trustworthiness needs a square matrix.
MOST_ROWS_JUDGED = 5000


def divergence(P, points):
    """KL(P ‖ Q), with Q summed over all pairs."""
    similarities = 1 / (1 + np.square(points[P.row] - points[P.col]).sum(axis=1))
    parts = np.array_split(points, len(points) // 1000 + 1)
    total = sum((1 / (1 + cdist(part, points, "sqeuclidean"))).sum() for part in parts) - len(points)
    return (P.data * np.log(P.data * total / similarities)).sum()


def rows_of(name):
    if name == "tall":
        return make_classification(20_000, 30, n_informative=12, n_clusters_per_class=8, random_state=0)[0]
    return load_digits().data if name == "digits" else Job.from_source(name).load(name).X


def timed_map(tsne, X, X_test):
    started = time.perf_counter()
    fitted = tsne.fit(X)
    fit_seconds = time.perf_counter() - started
    fitted.transform(X_test)
    points = np.asarray(getattr(fitted, "embedding_", fitted))
    return time.perf_counter() - started, fit_seconds, points


def main(tables=TABLES):
    print("| Table | Rows | Program | Fit, s | Placing, s | Times ours | KL divergence | Trustworthiness |")
    print("|---|---|---|---|---|---|---|---|")
    timed_map(TSNEMap(n_iter=1), rows_of("tall")[:5100], rows_of("tall")[:99])
    for name in tables:
        rows = rows_of(name)
        X, X_test = np.split(np.random.default_rng(0).permutation(rows).astype(float), [len(rows) * 9 // 10])
        programs = {"ours": TSNEMap(random_state=0)} | {
            f"openTSNE, {method}": TSNE(neighbors="exact", negative_gradient_method=method, random_state=0)
            for method in (["bh", "fft"] if len(X) >= LEAST_ROWS_FOR_FFT else ["bh"])
        }
        with threadpool_limits(1):
            results = {program: timed_map(tsne, X, X_test) for program, tsne in programs.items()}
        P = PerplexityBasedNN(X, method="exact").P.tocoo()
        P.eliminate_zeros()
        for program, (seconds, fit_seconds, points) in results.items():
            print(
                f"| {name} | {len(X):,} | {program} | {fit_seconds:.2f} | {seconds - fit_seconds:.2f} "
                f"| {seconds / results['ours'][0]:.1f} | {divergence(P, points):.3f} "
                f"| {trustworthiness(X[:MOST_ROWS_JUDGED], points[:MOST_ROWS_JUDGED]):.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
