"""Which of the user's columns a pipeline relies on: what shuffling each in the test rows costs."""

import math
from collections import Counter, defaultdict
from itertools import islice, product

import numpy as np
import pandas as pd

from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.identity import seed_from
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import whole_split
from binfeat_dask.methods.registry import METHODS
from binfeat_dask.metrics.scores import measure, of_one_pipeline
from binfeat_dask.model.ensemble import Blend, EnsembleModel
from binfeat_dask.model.fitting import fit_model
from binfeat_dask.steps.classify import Model
from binfeat_dask.steps.clean import clean
from binfeat_dask.steps.extract import rank
from binfeat_dask.steps.gaps import marked_columns
from binfeat_dask.steps.step import Step
from binfeat_dask.steps.values import Fold, Split

MOST_COLUMNS = 200
_MOST_ROWS_A_CLASS = 300
_FEWEST_FOLDS = _SHUFFLES = 3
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
    # Enough folds to test as many rows of the rarest class as are wanted.
    n_folds = math.ceil(_MOST_ROWS_A_CLASS * plan.n_folds / min(data.class_counts.values()))
    n_folds = plan.n_folds if data.groups else min(max(n_folds, _FEWEST_FOLDS), plan.n_folds)
    losses: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros((n_folds, len(_METRICS))))
    worth = np.zeros((n_folds, len(_METRICS)))
    sites = data.group_codes if has_sites else np.zeros(len(data.y), int)
    is_case = np.isin(data.classes, data.positive or data.classes)[data.y]
    untried = Counter[str]()
    for split in islice(plan.splits, n_folds):
        random = np.random.default_rng(seed_from(plan.seed, split.fold, "importance"))
        share = is_case[split.test].sum() / is_case.sum() if has_sites else 1 / n_folds
        rows = _some_test_rows(split, data.y, max(1, math.ceil(_MOST_ROWS_A_CLASS * share - 1e-9)), random)
        model, _, selections = fit_model(plan, blend, split, executor)
        test = _Test(model, np.asarray(data.X[rows]), data.y[rows], sites[rows])
        worth[split.fold] = share * np.isfinite(test.scores)
        candidates = set().union(*map(_candidates, selections))
        untried.update({equal[0] for fold in selections for equal in fold.columns.names} - candidates)
        for names in (names for names in features if names[0] in candidates):
            losses[names][split.fold] = test.loss([position[name] for name in names], random)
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


class _Test:
    def __init__(self, model: Model | EnsembleModel, X: np.ndarray, y: np.ndarray, sites: np.ndarray) -> None:
        self._model, self._X, self._y, self._sites = model, X, y, sites
        self._answer = model.answer(X)
        self.scores = self._measure(*self._answer)

    def _measure(self, y_pred: np.ndarray, scores: np.ndarray) -> np.ndarray:
        measures = measure(self._y, y_pred, scores, False, positive := self._model.positive)
        if np.ptp(self._sites):
            measures["roc_auc"] = of_one_pipeline("roc_auc", self._y, scores, positive, False, self._sites)
        return np.array([measures[metric] for metric in _METRICS])

    def loss(self, columns: list[int], random: np.random.Generator) -> np.ndarray:
        """A row is scored once for each other value that it is dealt, which for 0/1 is once at most."""
        _, firsts, own = np.unique(self._X[:, columns[0]], return_index=True, return_inverse=True)
        dealt = np.tile(own, (_SHUFFLES, 1))
        for shuffle, rows in product(dealt, self._sites == np.unique(self._sites)[:, None]):
            shuffle[rows] = random.permutation(own[rows])
        differs = dealt != own
        if not differs.any():
            return np.zeros(len(_METRICS))
        pairs = np.column_stack([np.nonzero(differs)[1], dealt[differs]])
        pairs, which = np.unique(pairs, axis=0, return_inverse=True)
        changed = self._X[pairs[:, 0]]
        changed[:, columns] = self._X[np.ix_(firsts[pairs[:, 1]], columns)]
        answers = [np.repeat(part[None], _SHUFFLES, axis=0) for part in self._answer]
        for part, anew in zip(answers, self._model.answer(changed), strict=True):
            part[differs] = anew[which]
        return self.scores - np.mean(
            [self._measure(*answer) for answer in zip(*answers, strict=True)], axis=0
        )
