"""Categories as whole numbers from 0."""

import numpy as np

from binfeat_dask.compiled import kernel


@kernel()
def blank_unknown_codes(X: np.ndarray, n_levels: np.ndarray) -> None:
    """Put NaN for every code that is not one of its column's levels. A column of numbers has none."""
    columns = np.flatnonzero(n_levels)
    for row in range(len(X)):
        for column in columns:
            code = X[row, column]
            if not (0 <= code < n_levels[column] and code == np.floor(code)):
                X[row, column] = np.nan
