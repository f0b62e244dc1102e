"""An audit's step, in place of `clean`."""

from dataclasses import replace

from binfeat_dask.steps.values import Fold, Split


def divide(split: Split, whole: Fold) -> Fold:
    """Split rows that were prepared together. That leaks, so only an audit does it."""
    X, y, train, test = whole.X_train, whole.y_train, split.train, split.test
    return replace(
        whole, X_train=X[train], y_train=y[train], X_test=X[test], y_test=y[test], groups=whole.groups[train]
    )
