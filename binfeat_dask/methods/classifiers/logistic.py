"""scikit-learn's logistic regression, given the iterations that it needs."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from binfeat_dask.methods.numerics.bit_sums import row_sums, rows_of_ones
from binfeat_dask.methods.numerics.projection import project
from binfeat_dask.methods.parameters import CLASS_WEIGHTS, SEED, integers, reals, words
from binfeat_dask.methods.stages import Stage
from binfeat_dask.methods.stages.scoring import Linear, Link
from binfeat_dask.methods.validation import checked_rows
from binfeat_dask.packed import PackedBits


class LogisticClassifier(LogisticRegression):
    """scikit-learn's logistic regression, run to convergence. With several classes it is multinomial.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength.
    l1_ratio : float, default=0.0
        0 is ridge and 1 is lasso. Above 0 it needs `solver="saga"`.
    class_weight : "balanced", dict or None, default=None
    solver : str, default="lbfgs"
    tol : float, default=1e-4
    max_iter : int, default=10000
        scikit-learn's 100 is too few on wide tables and on columns of unlike scale.
    random_state : int, RandomState or None, default=None
        Only for the solvers that draw rows.

    Examples
    --------
    >>> X, y = [[0], [0], [0], [0], [1], [1], [1]], [0, 0, 0, 0, 0, 0, 1]
    >>> [LogisticClassifier(class_weight=w).fit(X, y).predict([[1]]).item() for w in (None, "balanced")]
    [0, 1]
    """

    takes_packed = True
    parameter_rules = {
        "C": [reals("(0, inf]")],
        "l1_ratio": [reals("[0, 1]"), None],
        "class_weight": CLASS_WEIGHTS,
        "solver": [words("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")],
        "tol": [reals("[0, inf)")],
        "max_iter": [integers(0)],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        class_weight: Any = None,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 10_000,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C=C,
            l1_ratio=l1_ratio,
            class_weight=class_weight,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if isinstance(X, PackedBits):
            rows, starts = rows_of_ones(X.ones, np.arange(X.shape[1]))
            X = sparse.csc_matrix((np.ones(len(rows), bool), rows, starts), X.shape).tocsr().astype(float)
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> np.ndarray:
        """Summed row by row, so that equal rows tie exactly, as ranking metrics need them to."""
        check_is_fitted(self)
        if sparse.issparse(X) or sparse.issparse(self.coef_):
            return super().decision_function(X)
        X = checked_rows(self, X)
        weights = np.ascontiguousarray(self.coef_.T, np.float64)
        if isinstance(X, PackedBits):
            scores = np.column_stack([row_sums(X.ones, own.copy(), len(X)) for own in weights.T])
        else:
            scores = project(X, np.zeros(X.shape[1]), weights)
        scores += self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def stages(self) -> list[Stage]:
        return [Linear.of(self.coef_, self.intercept_), Link("softmax")]
