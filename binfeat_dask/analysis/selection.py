"""Which features the selectors chose, how stably, and how far the selectors agree."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from binfeat_dask.errors import InputError
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.reader import Reader


@dataclass(frozen=True)
class Rankings:
    """One selector's, in all folds."""

    # Its dataset, its label, and the oversampler whose rows it saw.
    identity: dict[str, str]
    # Features by folds; NaN where a feature was constant, or beyond the wrapper's last.
    ranks: pd.DataFrame
    # For each fold.
    n_candidates: pd.Series
    sizes: list[int]

    @property
    def n_features(self) -> int:
        return max(self.n_candidates.max(), len(self.ranks))

    def mean_ranks(self, features: pd.Index) -> pd.Series:
        """Features that a fold did not rank are tied for its last places."""
        last_places = self.ranks.max() + (self.n_features - self.ranks.count() + 1) / 2
        ranks = self.ranks.reindex(features)
        return ranks.where(ranks.notna(), last_places, axis=1).mean(axis=1)


def read_rankings(reader: Reader) -> list[Rankings]:
    selectors = reader.query("SELECT DISTINCT dataset, selector, oversampler FROM features ORDER BY ALL")
    if not selectors:
        raise InputError(f"no selector has run in {reader.folder}. Add one, as in --extractors 'chi2(k=10)'.")
    found = []
    for identity in selectors.to_pylist():
        rows = reader.query(
            "SELECT * FROM features WHERE dataset = ? AND selector = ? AND oversampler = ?",
            list(identity.values()),
        ).to_pandas()
        ranks = rows.pivot(index="feature", columns=["repeat", "fold"], values="rank").sort_index(axis=1)
        n_candidates = rows.groupby(["repeat", "fold"])["n_candidates"].first()
        found.append(Rankings(identity, ranks, n_candidates, _sizes(reader.manifest, identity)))
    return found


def _sizes(manifest: Manifest, identity: dict[str, str]) -> list[int]:
    sizes = set()
    for extractor in {labels[0] for labels in manifest.datasets[identity["dataset"]].pipelines}:
        before = ""
        for step in manifest.chains[extractor]:
            if step.k and f"{before}{step.selector}" == identity["selector"]:
                sizes.add(step.k)
            before += f"{step.label}>"
    return sorted(sizes)


def chosen_features(selectors: list[Rankings]) -> pd.DataFrame:
    tables = []
    for selector in selectors:
        features, n_folds = selector.ranks.index, selector.ranks.shape[1]
        mean_ranks = selector.mean_ranks(features)
        for k in selector.sizes:
            chosen = (selector.ranks <= k).sum(axis=1)
            counts = {
                "k": k,
                "feature": features,
                "chosen": chosen,
                "folds": n_folds,
                "frequency": chosen / n_folds,
            }
            table = pd.DataFrame({**selector.identity, **counts, "mean_rank": mean_ranks}).reset_index(
                drop=True
            )
            tables.append(
                table.sort_values(["chosen", "mean_rank", "feature"], ascending=[False, True, True])
            )
    return pd.concat(tables, ignore_index=True)


def nogueira_index(chosen: np.ndarray, n_features: int) -> float:
    """The stability index of Nogueira, Sechidis and Brown (2018): 1 if all folds agree, and 0 by chance.

    `chosen` is a table of features by folds, which may leave out features that were never chosen.

    >>> nogueira_index(np.array([[1, 1, 1], [1, 1, 1]]), n_features=5)
    1.0
    """
    share = chosen.sum(axis=0).mean() / n_features
    return float(1 - chosen.var(axis=1, ddof=1).sum() / n_features / (share * (1 - share)))


def stability(selectors: list[Rankings]) -> pd.DataFrame:
    records = []
    for selector in selectors:
        for k in selector.sizes:
            chosen = selector.ranks <= k
            n_folds, keeps_all = chosen.shape[1], (chosen.sum() == selector.n_candidates).all()
            index = (
                np.nan if n_folds < 2 or keeps_all else nogueira_index(chosen.to_numpy(), selector.n_features)
            )
            records.append({**selector.identity, "k": k, "folds": n_folds, "stability": index})
    return pd.DataFrame(records)


def agreement(selectors: list[Rankings]) -> pd.DataFrame:
    """Spearman's correlation of mean ranks, for each pair of selectors that saw the same rows."""
    records = []
    for one, other in combinations(selectors, 2):
        same_rows = all(one.identity[key] == other.identity[key] for key in ("dataset", "oversampler"))
        if same_rows and len(one.ranks.index.intersection(other.ranks.index)):
            features = one.ranks.index.union(other.ranks.index)
            pair = pd.concat([one.mean_ranks(features), other.mean_ranks(features)], axis=1)
            records.append(
                {
                    **one.identity,
                    "other": other.identity["selector"],
                    "spearman": pair.corr("spearman").iat[0, 1],
                }
            )
    return pd.DataFrame(records, columns=["dataset", "oversampler", "selector", "other", "spearman"])
