"""A pipeline's permutation importance, which is kept in the store since it takes a fit for each fold."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from binfeat_dask.analysis.choice import Chosen
from binfeat_dask.analysis.predictions import PredictedRows
from binfeat_dask.errors import RunError
from binfeat_dask.experiment.identity import digest
from binfeat_dask.model.permutation import MOST_COLUMNS, permutation_importance
from binfeat_dask.store.atomic import write_table
from binfeat_dask.store.places import IMPORTANCE
from binfeat_dask.workflows.reload import executor_of, reload_plan

_SEAL = "binfeat_seal"


def importance_key(table: pd.DataFrame) -> str:
    untried = (
        f" A fold tries {MOST_COLUMNS} columns at most, and one that it left untried counts as losing 0."
    )
    return (
        "Each figure is how much the score falls when that column's values are shuffled among the test "
        "rows, with its standard deviation over folds. The larger the fall, the more the model relies on "
        "the column. Balanced accuracy uses the classifier's own "
        f"cut-off.{untried * ('folds_untried' in table)}"
    )


def importance(chosen: Chosen) -> pd.DataFrame:
    """A copy that is damaged is computed again."""
    has_sites = PredictedRows.read(chosen.reader, chosen.dataset).has_sites
    # An ensemble changes as its store grows.
    key = digest(
        chosen.dataset, chosen.labels, *(chosen.candidates if chosen.blend else ()), *["sites"] * has_sites
    )
    path = chosen.reader.folder / IMPORTANCE / f"{key}.parquet"
    with suppress(OSError, ValueError, KeyError, TypeError, pa.ArrowException):
        table = pd.read_parquet(path)
        # Parquet's readers can miss a changed byte. Version 0.1.0 wrote no seal.
        if table.attrs.pop(_SEAL, seal := digest(table.to_csv())) == seal and "roc_auc_lost" in table:
            return table
    with executor_of(chosen.reader, chosen.dataset) as executor:
        plan = reload_plan(chosen.reader, chosen.dataset, *chosen.members)
        table = permutation_importance(plan, chosen.blend, executor, has_sites)
    sealed = table.copy()
    sealed.attrs[_SEAL] = digest(table.to_csv())
    # A store that cannot be written to still gives the answer.
    with suppress(OSError, RunError):
        path.parent.mkdir(exist_ok=True)
        write_table(path, pa.Table.from_pandas(sealed, preserve_index=False))
    return table
