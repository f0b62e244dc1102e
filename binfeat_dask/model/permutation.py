"""Which of the user's columns a pipeline relies on: what shuffling each in the test rows costs."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import splits_of, whole_split
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.metrics.scores import judged_classes, of_counts, of_judged, of_scores
from binfeat_dask.model.ensemble import Blend, EnsembleModel, family_of
from binfeat_dask.model.fitting import fit_model
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.clean import clean
from binfeat_dask.steps.extract import rank
from binfeat_dask.steps.gaps import marked_columns
from binfeat_dask.steps.pipeline import Pipeline
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Fold, Split

MOST_COLUMNS = 200
_MOST_ROWS_A_CLASS = 300
_FEWEST_FOLDS, _MOST_FOLDS, _SHUFFLES = 3, 5, 3
_MOST_VALUES_AT_ONCE = 4_000_000
_METRICS = ["roc_auc", "balanced_accuracy"]


def permutation_importance(
    plan: Plan, blend: Blend | None, executor: Executor, has_sites: bool
) -> pd.DataFrame:
    """As in the ranking, sites count by their cases, and their rows are shuffled and compared within them."""
    data = plan.data_of(plan.pipelines[0])
    # Equal columns can only be shuffled together.
    features = clean(whole_split(len(data.y), plan.seed), data).columns.names
    if any(pipeline.marks_gaps for pipeline in plan.pipelines):
        # A column that is otherwise constant can still tell by its gaps.
        listed = {name for names in features for name in names}
        marked = (data.columns[at] for alike in marked_columns(data.X) for at in alike)
        features += tuple((name,) for name in marked if name not in listed)
    position = {name: at for at, name in enumerate(data.columns)}
    splits = _splits(plan, has_sites)
    n_folds = len(splits)
    losses: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros((n_folds, len(_METRICS))))
    worth = np.zeros((n_folds, len(_METRICS)))
    sites = data.group_codes if has_sites else np.zeros(len(data.y), int)
    is_case = np.isin(data.classes, data.positive or data.classes)[data.y]
    untried = Counter[str]()
    shuffled: list[tuple[dict[tuple[str, ...], list[int]], Future[list[np.ndarray]]]] = []
    # A plug-in's own code may not be safe to call twice at once.
    may_overlap = not any(step.method.plug_in for pipeline in plan.pipelines for step in pipeline.steps)
    # Scoring runs mostly outside the interpreter, so a fold is shuffled while the next is fitted.
    # Two threads that each catch warnings can leave them caught for good, so their handling is restored.
    with threadpool_limits(1), warnings.catch_warnings(), ThreadPoolExecutor(1) as beside:
        for split in splits:
            random = np.random.default_rng(seed_from(plan.seed, split.fold, "importance"))
            share = is_case[split.test].sum() / is_case.sum() if has_sites else 1 / n_folds
            rows = _some_test_rows(
                split, data.y, max(1, math.ceil(_MOST_ROWS_A_CLASS * share - 1e-9)), random
            )
            model, _, selections = fit_model(
                *_stand_ins(plan, blend, (split.fold + 0.5) / n_folds), split, executor
            )
            test = _Test(model, np.asarray(data.X[rows]), data.y[rows], sites[rows])
            worth[split.fold] = share * np.isfinite(test.scores)
            candidates = set().union(*map(_candidates, selections))
            untried.update({equal[0] for fold in selections for equal in fold.columns.names} - candidates)
            tried = {
                names: [position[name] for name in names] for names in features if names[0] in candidates
            }
            shuffled.append((tried, beside.submit(list, test.losses([*tried.values()], random))))
            # Or else every fold's model could be waiting in memory at once.
            wait([lost for _, lost in shuffled[: len(shuffled) - may_overlap]])
    for split, (tried, lost) in zip(splits, shuffled, strict=True):
        for names, loss in zip(tried, lost.result(), strict=True):
            losses[names][split.fold] = loss
    table = pd.DataFrame({"feature": [", ".join(names) for names in losses]}, dtype="str")
    by_fold = np.where(worth > 0, np.array(list(losses.values())), np.nan)
    for at, metric in enumerate(_METRICS):
        folds = pd.DataFrame(by_fold[:, :, at])
        table[f"{metric}_lost"] = (folds * worth[:, at]).sum(axis=1, min_count=1) / worth[:, at].sum()
        table[f"{metric}_lost_sd"] = folds.std(axis=1)
    # In those folds it reached the model but counts as losing nothing, so its figures are too low.
    if untried:
        table["folds_untried"] = [untried[names[0]] for names in losses]
    return table.sort_values(["roc_auc_lost", "feature"], ascending=[False, True], ignore_index=True)


def _splits(plan: Plan, has_sites: bool) -> list[Split]:
    """Each costs a fit, so the first repeat's folds are joined into a few. Each site stays on its own."""
    data, own = plan.dataset, plan.splits[: plan.n_folds]
    joined = splits_of(plan.folds[:1] % _MOST_FOLDS, plan.seed)
    if has_sites or any(len(np.unique(data.y[split.train])) < len(data.classes) for split in joined):
        return own
    # Enough of them to test as many rows of the rarest class as are wanted.
    n_folds = math.ceil(_MOST_ROWS_A_CLASS * len(joined) / min(data.class_counts.values()))
    return joined if data.groups else joined[: max(n_folds, _FEWEST_FOLDS)]


def _stand_ins(plan: Plan, blend: Blend | None, turn: float) -> tuple[Plan, Blend | None]:
    """An ensemble's settings of one tuned method are much alike, so one carries the weight of them all.

    As `turn` goes from 0 to 1, each stands in for a share of the way that matches its weight.
    """
    if blend is None:
        return plan, None
    families = np.array([family_of(one.labels, one.classifier.method.name) for one in plan.pipelines])
    weights = blend.weights * (families == "")
    for family in set(families) - {""}:
        so_far = np.cumsum(blend.weights * (families == family))
        weights[np.searchsorted(so_far, turn * so_far[-1])] = so_far[-1]
    kept = np.flatnonzero(weights)
    pipelines = [_rough(plan.pipelines[at]) for at in kept]
    return replace(plan, pipelines=pipelines), blend.among(kept, weights[kept])


def _rough(member: Pipeline) -> Pipeline:
    method, given = member.classifier.method, member.classifier.parameters
    return replace(member, classifier=Step(method, dict(method.rough_settings) | given))


def _some_test_rows(split: Split, y: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Neither metric depends on the classes' sizes, so the common class can be thinned."""
    rows = random.permutation(split.test)
    return np.concatenate([rows[y[rows] == code][:most] for code in np.unique(y)])


def _candidates(fold: Fold) -> set[str]:
    """The columns that reach the model or, of too many, those most correlated with the training labels."""
    names = fold.columns.names
    if len(names) > MOST_COLUMNS:
        names = rank(Step(METHODS["correlation"]), 0, MOST_COLUMNS, fold).names[:MOST_COLUMNS]
    # A model reads the first of the columns that are equal in its training rows.
    return {equal[0] for equal in names}


class _Dealing(NamedTuple):
    """A column's shuffles. A row is scored once for each other value that it is dealt."""

    columns: list[int]
    # Shuffles by rows: where a row is dealt another value, and which of the changes each of those is.
    differs: np.ndarray
    which: np.ndarray
    # For each change, the row and one that has the value that it is dealt.
    rows: np.ndarray
    donors: np.ndarray


class _Test:
    def __init__(self, model: Model | EnsembleModel, X: np.ndarray, y: np.ndarray, sites: np.ndarray) -> None:
        self._model, self._X, self._y, self._sites = model, X, y, sites
        self._answer = model.answer(X)
        (self.scores,) = self._measure(*(part[None] for part in self._answer))

    def _measure(self, y_pred: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Answers by metrics, for several answers to the test rows."""
        positive, classes = self._model.positive, np.eye(scores.shape[2])
        truth = self._y[:, None] == judged_classes(len(classes), positive)
        once, sites = np.ones((len(truth), 1), "u1"), self._sites if np.ptp(self._sites) else None
        auc = of_scores("roc_auc", truth, of_judged(scores, positive), once, False, sites)
        confusion = classes[self._y].T @ classes[y_pred]
        return np.column_stack([auc, *of_counts(confusion, positive, names=_METRICS[1:]).values()])

    def losses(self, features: list[list[int]], random: np.random.Generator) -> Iterator[np.ndarray]:
        """Of each set of equal columns. Many share a call of the model, which costs more than a few rows."""
        n_at_once = max(1, _MOST_VALUES_AT_ONCE // (_SHUFFLES * self._X.size))
        for first in range(0, len(features), n_at_once):
            dealings = [self._deal(columns, random) for columns in features[first : first + n_at_once]]
            differs = np.concatenate([dealing.differs for dealing in dealings])
            answers = [np.repeat(part[None], len(differs), axis=0) for part in self._answer]
            if differs.any():
                starts = accumulate((len(dealing.rows) for dealing in dealings), initial=0)
                which = np.concatenate([one.which + at for one, at in zip(dealings, starts, strict=False)])
                anew = self._model.answer(np.concatenate([*map(self._changed, dealings)]))
                for part, changed in zip(answers, anew, strict=True):
                    part[differs] = changed[which]
            lost = self.scores - self._measure(*answers)
            yield from lost.reshape(len(dealings), _SHUFFLES, -1).mean(axis=1)

    def _deal(self, columns: list[int], random: np.random.Generator) -> _Dealing:
        _, firsts, own = np.unique(self._X[:, columns[0]], return_index=True, return_inverse=True)
        dealt = np.tile(own, (_SHUFFLES, 1))
        for shuffle, rows in product(dealt, self._sites == np.unique(self._sites)[:, None]):
            shuffle[rows] = random.permutation(own[rows])
        differs = dealt != own
        changes, which = np.unique(np.nonzero(differs)[1] * len(firsts) + dealt[differs], return_inverse=True)
        return _Dealing(columns, differs, which, changes // len(firsts), firsts[changes % len(firsts)])

    def _changed(self, dealing: _Dealing) -> np.ndarray:
        changed = self._X[dealing.rows]
        changed[:, dealing.columns] = self._X[dealing.donors[:, None], dealing.columns]
        return changed
