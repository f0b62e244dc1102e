"""Do the corrected score, the tests, the intervals and the delivered figures hold where the truth is known?

Run `python -m tests.simulation`, or name some of its parts: scores, ensemble, lineages, delivery,
intervals. It is seeded, prints its figures and exits with 1 if one misses its target.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from binfeat_dask import winner_table
from binfeat_dask.analysis import bootstrap
from binfeat_dask.analysis.findings import CLAIMS
from binfeat_dask.experiment.axes import parse_pipeline
from binfeat_dask.experiment.follow_ups import on_holdout
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import cells_by_split
from tests import coverage
from tests.analysis.stores import fill
from tests.coverage import Setting
from tests.support import bits, evaluate, small_job

N_TABLES, N_PLANTED, N_FRESH = 100, 10, 4000
TABLE = {"n_rows": 100, "n_columns": 12, "minority": 0.3}
GRID = {
    "extractors": "none, pca(n_components=3), chi2(k=3)",
    "oversamplers": "none, smote",
    "classifiers": "knn(n_neighbors=1), knn, naive_bayes",
    "folds": 10,
    "by": "balanced_accuracy",
}
# Here each step helps alone too, and there are fewer rows. It shows the test's power, and has no target.
FAINT = {"classifier": "logistic", "n_rows": 1000, "n_columns": 150, "signal": 0.35}
SETTINGS = [
    *(Setting(cases) for cases in (3, 10, 30, 100)),
    Setting(10, prevalence=0.02),
    *(Setting(cases, groups) for cases, groups in [(100, 2), (15, 5), (30, 5), (100, 5), (30, 50)]),
    *(Setting(cases, groups, True) for cases, groups in [(100, 2), (30, 3), (100, 5), (30, 8), (100, 50)]),
]
# A kind of interval is judged in a setting where it was printed for at least a quarter of the tables.
N_COVERED = 300
N_ENSEMBLES = 60
# Their number, how uneven their sizes are, and how pure.
LINEAGES = [(200, 1.8, 4), (60, 1.8, 4), (200, 1.2, 4), (200, 1.8, 1)]
MEMBERS = "elastic_net, kernel_logistic, naive_bayes, knn"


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


def delivered(seed):
    """The winner's table beside `predict` on fresh rows. Oversampling inflates the pipelines' own scores."""
    random = np.random.default_rng(seed)
    (X, y), (new_X, new_y) = (
        Setting(100).rows(random, (np.array([0.15]), np.zeros((1, 6)), np.ones((1, 1))), [0] * n)
        for n in (600, 10_000)
    )
    pairs, found = coverage.random_pairs(random, new_y), {}
    job = small_job(
        data=(X, y), oversamplers="smote", classifiers="logistic, naive_bayes", folds=5, seed=seed
    )
    with tempfile.TemporaryDirectory() as folder:
        results = fill(Path(folder), job)
        for rule, options in [("the prevalence", {}), ("sensitivity 0.9", {"min_sensitivity": 0.9})]:
            model = results.pipeline(**options)
            printed = winner_table(results, quiet=True, **options).set_index("measure")["value"]
            fresh = coverage.true_figures(
                new_y, model.predict(new_X), model.predict_proba(new_X)[:, 1], pairs
            )
            for measure in list(fresh)[:2] if options else fresh:
                found |= {
                    (rule, measure, "printed"): printed[measure],
                    (rule, measure, "fresh"): fresh[measure],
                }
    return found


def with_ensemble(seed, setting, is_noise):
    """The corrected AUC beside that of the delivered winner on fresh rows, which for noise is a half."""
    random = np.random.default_rng(seed)
    X, y, site, _ = setting.sample(random)
    # Noise keeps the groups' own levels.
    X = random.normal(size=X.shape) + setting.sites(random, len(y))[1][site] if is_noise else X
    grid = {"extractors": "none, correlation(k=2)", "classifiers": MEMBERS, "ensemble": True, "folds": 5}
    job = small_job(data=(X, y), groups=site if setting.groups else None, seed=seed, **grid)
    with tempfile.TemporaryDirectory() as folder:
        results, fresh = fill(Path(folder), job), 0.5
        (verdict,) = results.verdicts()
        if not is_noise:
            new_X, new_y, _ = (part[::5] for part in coverage.fresh_rows(setting))
            fresh = roc_auc_score(new_y, results.pipeline(insist=True).predict_proba(new_X)[:, 1])
    value, low, high = verdict.corrected
    return {"corrected": value, "fresh": fresh, "covered": low <= fresh <= high, "won": bool(verdict.single)}


def ensemble():
    for (rows, setting), is_noise in product(
        [("rows", Setting(50)), ("groups", Setting(50, 25))], (True, False)
    ):
        found = means(partial(with_ensemble, setting=setting, is_noise=is_noise), 4000, N_ENSEMBLES)
        name, reach = f"ensemble, {'noise' if is_noise else 'signal'} in {rows}", 0.02 if is_noise else 0.03
        yield f"{name}: share of tables that it wins", found["won"]
        yield f"{name}: AUC on fresh rows", found["fresh"]
        yield f"{name}: corrected less fresh", found["corrected"] - found["fresh"], -reach, reach
        yield f"{name}: share of intervals that cover", found["covered"], 0.92, 1


def in_lineages(seed, kind, new_X, new_y):
    X, y, lineage = coverage.lineages(np.random.default_rng(seed), *kind)
    tested, pipelines = coverage.cross_validate(X, y, lineage, seed), coverage.PIPELINES
    (scores,) = bootstrap.weighted_metrics(
        tested, pipelines, [(np.ones((len(y), 1), "u1"), ["roc_auc"])], False
    )
    winner = scores["roc_auc"].argmax()
    draws = bootstrap.Draws.make(tested, dict.fromkeys(pipelines, True), ["roc_auc"], False).of_best(
        pipelines
    )
    value, low, high = bootstrap.estimate(
        draws["roc_auc"], tested.out_of_fold(pipelines[winner], True), ["roc_auc"]
    )
    fresh = roc_auc_score(new_y, coverage.fit(X, y)[0](new_X)[:, winner])
    return {"corrected": value, "fresh": fresh, "covered": low <= fresh <= high}


def lineages():
    for kind in LINEAGES:
        new_X, new_y, _ = coverage.lineages(np.random.default_rng(9), 6000, *kind[1:])
        with patch.object(bootstrap, "N_DRAWS", 200):
            found = means(partial(in_lineages, kind=kind, new_X=new_X, new_y=new_y), 5000, N_COVERED)
        yield f"lineages {kind}: corrected less fresh", found["corrected"] - found["fresh"]
        yield f"lineages {kind}: share of intervals that cover", found["covered"], 0.92, 1


def means(experiment, first_seed, n_tables):
    return pd.DataFrame(map(experiment, range(first_seed, first_seed + n_tables))).mean()


def scores():
    noise = means(on_noise, 0, N_TABLES)
    signal = means(with_signal, 1000, N_TABLES)
    interaction = means(planted, 2000, N_PLANTED)
    faint = means(partial(planted, **FAINT), 2000, N_PLANTED)
    return [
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


def delivery():
    found = means(delivered, 3000, 30)
    for rule, measure in dict.fromkeys(key[:2] for key in found.index):
        printed, fresh = found[rule, measure, "printed"], found[rule, measure, "fresh"]
        reach = 0.1 if measure in ("observed_over_expected", "calibration_slope") else 0.02
        yield f"cut at {rule}: {measure} on fresh rows", fresh
        yield (
            f"cut at {rule}: {measure} as printed",
            printed,
            round(fresh - reach, 3),
            round(fresh + reach, 3),
        )


def intervals():
    for setting in SETTINGS:
        # Only the draws' mean and variance are used, so fewer serve.
        with patch.object(bootstrap, "N_DRAWS", 200):
            table = coverage.coverage(setting, range(1000, 1000 + N_COVERED))
        table = table[table["printed"] >= N_COVERED / 4]
        print(setting, "" if len(table) else "has no intervals")
        for kind, rows in table.groupby("kind", sort=False):
            (_, least), (_, widest) = rows["covers"].idxmin(), rows["width"].idxmax()
            yield f"  {kind}: least coverage ({least})", rows["covers"].min(), 0.92, 1
            yield f"  {kind}: most width ({widest})", rows["width"].max(), *(0, 2) * (setting.cases >= 30)


def main(names):
    """Each part gives figures, with the least and the most that each may be."""
    parts, n_missed = {part.__name__: part for part in (scores, ensemble, lineages, delivery, intervals)}, 0
    with threadpool_limits(1):
        for name, value, *target in (figure for part in names or parts for figure in parts[part]()):
            is_met = not target or target[0] <= np.round(value, 9) <= target[1]
            n_missed += not is_met
            outcome = f"  {'ok' if is_met else 'MISSED'} ({target[0]} to {target[1]})" if target else ""
            print(f"{name:70}{value:7.3f}{outcome}", flush=True)
    print(f"{time.process_time():.0f} s of processor time")
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
