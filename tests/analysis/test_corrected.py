"""The corrected score equals a plain BBC-CV that copies rows and counts pairs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from binfeat_dask import Results
from binfeat_dask.analysis import bootstrap, predictions
from binfeat_dask.metrics import probabilities
from tests import coverage
from tests.analysis.stores import AXES, fill, labelled_predictions
from tests.support import small_job


def ratio(above, below):
    return above / below if below else np.nan


def of_labels(name, y, called, judged, classes, micro):
    if name == "accuracy":
        return np.mean(y == called)
    if name == "balanced_accuracy":
        return np.mean([ratio(np.sum((y == c) & (called == c)), np.sum(y == c)) for c in classes])
    counts = [(np.sum((y == c) & (called == c)), np.sum(y == c), np.sum(called == c)) for c in judged]
    counts = [np.sum(counts, axis=0)] if micro else counts
    formula = {
        "f1": lambda tp, true, said: ratio(2 * tp, true + said),
        "precision": lambda tp, _, said: ratio(tp, said),
    }
    return np.mean([formula[name](*count) for count in counts])


def of_scores(name, truth, scores, micro):
    if name == "brier":
        return np.mean((scores - truth) ** 2) if truth.size else np.nan
    found = []
    for is_one, score in [(truth.ravel(), scores.ravel())] if micro else zip(truth.T, scores.T, strict=True):
        ones, zeros = score[is_one][:, None], score[~is_one]
        if not ones.size or not zeros.size:
            return np.nan
        if name == "roc_auc":
            found.append(np.mean((ones > zeros) + (ones == zeros) / 2))
        else:
            found.append(np.mean((ones <= ones.T).sum(axis=1) / (score >= ones).sum(axis=1)))
    return np.mean(found)


def mean(values):
    defined = [value for value in values if not np.isnan(value)]
    return np.mean(defined) if defined else np.nan


class Slow:
    def __init__(self, results, micro):
        stored = results._reader().manifest.datasets["data"]
        self.classes, self.micro = stored.classes, micro
        self.judged = [stored.positive] if stored.positive else stored.classes
        self.repeats = {}
        for (*labels, _), rows in labelled_predictions(results).sort_values("row").groupby([*AXES, "repeat"]):
            scores = rows[["score"]].to_numpy() if stored.positive else np.stack(rows["scores"])
            columns = [rows[name].to_numpy(str) for name in ("y_true", "y_pred")]
            self.repeats.setdefault(tuple(labels), []).append((*columns, scores, rows["fold"].to_numpy()))
        groups = pd.read_parquet(results.folder / "rows").sort_values("row")["group"]
        codes = np.arange(len(groups)) if groups.isna().all() else pd.factorize(groups, sort=True)[0]
        self.is_grouped = groups.notna().any()
        self.draws = bootstrap.draw_weights(codes, stored.seed).T

    def metric(self, labels, name, rows):
        if name == "brier" and labels[2] == "svm":
            return np.nan
        found = []
        for y, called, scores, folds in ([part[rows] for part in repeat] for repeat in self.repeats[labels]):
            if name in ("roc_auc", "average_precision", "brier"):
                truth = y[:, None] == self.judged
                found += [
                    of_scores(name, truth[folds == k], scores[folds == k], self.micro) for k in set(folds)
                ]
            else:
                found.append(of_labels(name, y, called, self.judged, self.classes, self.micro))
        return mean(found)

    def score(self, labels, by, rows):
        return sum(self.metric(labels, name, rows) * (-1 if name == "brier" else 1) for name in by.split("+"))

    def bias(self, labels, by):
        if not self.is_grouped:
            return 0
        left_out = mean([self.score(labels, by, counts == 0) for counts in self.draws])
        return left_out - self.score(labels, by, slice(None))

    def left_out(self, by, measured, wanted=lambda labels: True):
        found, bias = [], {labels: self.bias(labels, measured) for labels in self.repeats}
        for counts in self.draws:
            drawn = np.repeat(np.arange(len(counts)), counts)
            ranking = [
                (
                    -round(score, 12),
                    np.nan_to_num(self.metric(labels, "brier", drawn), nan=9).round(12),
                    labels,
                )
                for labels in filter(wanted, self.repeats)
                if not np.isnan(score := self.score(labels, by, drawn))
            ]
            best = min(ranking)[2] if ranking else None
            found.append(self.score(best, measured, counts == 0) - bias[best] if best else np.nan)
        return np.array(found)


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(bootstrap, "N_DRAWS", 70)


@pytest.mark.parametrize(
    ("store", "by", "average"),
    [
        ("binary", "balanced_accuracy", "macro"),
        ("binary", "accuracy+f1", "macro"),
        ("binary", "precision", "macro"),
        ("binary", "roc_auc", "macro"),
        ("binary", "brier", "macro"),
        ("several", "f1+roc_auc", "macro"),
        ("several", "f1+average_precision", "micro"),
        ("several", "average_precision+brier", "macro"),
        ("grouped", "balanced_accuracy", "macro"),
        ("grouped", "roc_auc", "macro"),
    ],
)
def test_the_corrected_score_equals_a_plain_bootstrap(request, store, by, average):
    results = Results(request.getfixturevalue(store).folder)
    expected = Slow(results, average == "micro").left_out(by, by) * (-1 if by == "brier" else 1)
    corrected = results.summary(by, average=average)[["corrected", "corrected_low", "corrected_high"]]
    value, low, high = corrected.iloc[0]
    assert value == pytest.approx(np.nanmean(expected), abs=1e-9)
    # The other stores have their cases in three groups, and a class of under ten rows.
    assert low < value < high if store == "binary" else np.isnan(low)
    assert corrected.iloc[1:].isna().all(axis=None)


def test_a_few_large_lineages_are_not_taken_for_luck():
    """With one pipeline nothing is chosen, so there is nothing to correct."""
    X, y, lineage = coverage.lineages(np.random.default_rng(0), 200, 1.8, 4)
    tested, only = coverage.cross_validate(X, y, lineage, 0), coverage.PIPELINES[:1]
    folds, _, risks = tested.repeat
    score = np.mean([roc_auc_score(y[folds == k], risks[0, folds == k, 0]) for k in range(10)])
    draws = bootstrap.Draws.make(tested, dict.fromkeys(only, True), ["roc_auc"], False)
    assert np.nanmean(draws.of_best(only)["roc_auc"]) == pytest.approx(score)


def test_the_control_is_chosen_anew_in_each_draw(binary):
    slow, (verdict,) = Slow(binary, False), Results(binary.folder).verdicts("balanced_accuracy")
    for name in ("balanced_accuracy", "roc_auc"):
        control = slow.left_out("balanced_accuracy", name, lambda labels: labels[:2] == ("none", "none"))
        value, low, high = verdict.control.differences[name]
        assert value == pytest.approx(np.nanmean(slow.left_out("balanced_accuracy", name) - control))
        assert low < value < high


def test_the_best_extractor_is_chosen_anew_in_each_draw(tmp_path):
    results = fill(tmp_path, small_job(extractors="none, pca(n_components=2), chi2(k=2)"))
    slow, by = Slow(results, False), "roc_auc"
    best, plain = (
        slow.left_out(by, by, lambda labels, p=p: (labels[0] == "none") == p) for p in (False, True)
    )
    row, scores = (
        results.compare().tables["best_extractor"].iloc[1],
        results.summary().set_index("extractor")[by],
    )
    assert row["extractor"] == scores.drop("none").idxmax()
    assert row["gain"] == pytest.approx(scores.drop("none").max() - scores["none"])
    assert row["corrected"] == pytest.approx(np.nanmean(best - plain))


def test_reading_in_small_blocks_changes_nothing(several, monkeypatch):
    whole = Results(several.folder).verdicts("f1")[0]
    for module in (predictions, bootstrap):
        monkeypatch.setattr(module, "MOST_SCORES_AT_ONCE", 1)
    monkeypatch.setattr(probabilities, "_ROWS_AT_ONCE", 7)
    in_blocks = Results(several.folder).verdicts("f1")[0]
    assert in_blocks.corrected == pytest.approx(whole.corrected)
    assert in_blocks.control.differences["roc_auc"] == pytest.approx(whole.control.differences["roc_auc"])


def test_groups_are_drawn_whole_and_with_replacement():
    groups = np.arange(600) // 3
    weights = bootstrap.draw_weights(groups, seed=0)
    assert (weights[::3][groups] == weights).all()
    assert (weights[::3].sum(axis=0) == 200).all()
    assert (weights == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)
