"""A matrix product in which a row's result does not depend on the rows beside it."""

import numpy as np

from binfeat_dask.compiled import kernel


@kernel()
def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    # BLAS rounds a row differently in different batches. C4.5 cuts exactly at training values, so that
    # would send a copy of a training row down the other branch.
    projected = np.zeros((len(X), axes.shape[1]))
    for first in range(0, len(axes), 64):
        for row in range(len(X)):
            sums = projected[row]
            for column in range(first, min(first + 64, len(axes))):
                value, axis = X[row, column] - mean[column], axes[column]
                if value != 0:
                    for component in range(len(sums)):
                        sums[component] += value * axis[component]
    return projected
