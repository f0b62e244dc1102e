"""Do the corrected score and the tests of `compare` hold where the truth is known?

Run `python -m tests.simulation`. It is seeded, prints its figures and exits with 1 if one misses its target.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from binfeat_dask.analysis.findings import CLAIMS
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.follow_ups import on_holdout
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import cells_by_split
from tests.analysis.stores import fill
from tests.support import bits, evaluate, small_job

N_TABLES, N_PLANTED, N_FRESH = 100, 10, 4000
TABLE = {"n_rows": 100, "n_columns": 12, "minority": 0.3}
GRID = {
    "extractors": "none, pca(n_components=3), chi2(k=3)",
    "oversamplers": "none, smote",
    "classifiers": "knn(n_neighbors=1), knn, naive_bayes",
    "folds": 10,
}
# Here each step helps alone too, and there are fewer rows. It shows the test's power, and has no target.
FAINT = {"classifier": "logistic", "n_rows": 1000, "n_columns": 150, "signal": 0.35}


def on_noise(seed):
    with tempfile.TemporaryDirectory() as folder:
        results = fill(Path(folder), small_job(data=bits(**TABLE, signal=0, seed=seed), seed=seed, **GRID))
        (verdict,), tables = results.verdicts(), results.compare().tables.values()
    return {
        "raw": verdict.score,
        "corrected": verdict.corrected.value,
        "claimed": any(table["finding"].isin(CLAIMS).any() for table in tables if "finding" in table),
        "beat_control": verdict.control.outcome == "better",
    }


def with_signal(seed):
    job = small_job(data=bits(**TABLE, signal=0.3, seed=seed), seed=seed, **GRID)
    (plan,) = plan_job(job)
    with tempfile.TemporaryDirectory() as folder:
        (verdict,) = fill(Path(folder), job, [plan]).verdicts()
    X, y = bits(**TABLE | {"n_rows": N_FRESH}, signal=0.3, seed=[seed, 1])
    dataset = replace(plan.dataset, holdout=replace(plan.dataset, X=X, y=y))
    ((refit,),) = cells_by_split(on_holdout(replace(plan, dataset=dataset), parse_pipeline(verdict.winner)))
    fresh, (corrected, low, high) = evaluate(refit).measures["balanced_accuracy"], verdict.corrected
    return {"raw": verdict.score, "corrected": corrected, "fresh": fresh, "covered": low <= fresh <= high}


def planted(seed, classifier="knn", n_rows=3000, n_columns=300, signal=0.25):
    """The class is too rare to be predicted without oversampling, and too hidden without a selector.

    No pattern of the three telling columns makes it likelier than 0.41, so the selector alone scores 0.5.
    With both steps the best possible score is 0.68.
    """
    data = bits(n_rows, n_columns, minority=0.1, signal=signal, seed=seed)
    grid = {"extractors": "none, chi2(k=3)", "oversamplers": "none, random_over", "classifiers": classifier}
    with tempfile.TemporaryDirectory() as folder:
        results = fill(Path(folder), small_job(data=data, seed=seed, folds=10, **grid))
        overall = results.compare(by="balanced_accuracy").tables["interaction"].iloc[0]
    return {"size": overall["difference"], "found": overall["finding"] == "better"}


def means(experiment, first_seed, n_tables):
    return pd.DataFrame(map(experiment, range(first_seed, first_seed + n_tables))).mean()


def main():
    with threadpool_limits(1):
        noise = means(on_noise, 0, N_TABLES)
        signal = means(with_signal, 1000, N_TABLES)
        interaction = means(planted, 2000, N_PLANTED)
        faint = means(partial(planted, **FAINT), 2000, N_PLANTED)
    # Each figure, with the least and the most that it may be.
    figures = [
        ("noise: best score", noise["raw"], 0.55, 1),
        ("noise: corrected score", noise["corrected"], 0.48, 0.52),
        ("noise: share of tables on which compare claims an effect", noise["claimed"], 0, 0.07),
        ("noise: share on which the winner beats the plain control", noise["beat_control"], 0, 0.07),
        ("signal: best score", signal["raw"]),
        ("signal: corrected score", signal["corrected"]),
        ("signal: score on fresh rows", signal["fresh"]),
        ("signal: corrected less fresh", signal["corrected"] - signal["fresh"], -0.03, 0.03),
        ("signal: share of intervals that cover the fresh score", signal["covered"], 0.9, 1),
        ("planted interaction: size", interaction["size"]),
        ("planted interaction: share of tables on which it is found", interaction["found"], 0.8, 1),
        ("fainter, in fewer rows: size", faint["size"]),
        ("fainter, in fewer rows: share on which it is found", faint["found"]),
    ]
    n_missed = 0
    for name, value, *target in figures:
        is_met = not target or target[0] <= np.round(value, 9) <= target[1]
        n_missed += not is_met
        outcome = f"  {'ok' if is_met else 'MISSED'} ({target[0]} to {target[1]})" if target else ""
        print(f"{name:60}{value:7.3f}{outcome}")
    print(f"{time.process_time():.0f} s of processor time")
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
