"""Results as a notebook shows them. Users' text stays text."""

from html import escape

import pandas as pd

from binfeat_dask.analysis.judging import CORRECTED
from binfeat_dask.analysis.summary_layouts import best
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.store.schemas import PIPELINE

_MOST_PIPELINES, _MOST_VERDICTS = 10, 3


class RankingTable(pd.DataFrame):
    """A DataFrame that shows its leading rows and columns, with names in full."""

    _metadata = ["_by"]
    _by: str

    @classmethod
    def of(cls, summary: pd.DataFrame, by: str) -> "RankingTable":
        table = cls(summary)
        table._by = by
        return table

    def _repr_html_(self) -> str:
        beside = ["roc_auc", "average_precision", "sensitivity", "specificity", "status"]
        leading = dict.fromkeys(["dataset", "rank", *PIPELINE, self._by, *CORRECTED, "gain", *beside])
        if not leading.keys() <= set(self.columns):
            return pd.DataFrame(self)._repr_html_()
        shown = best(self, _MOST_PIPELINES)[list(leading)]
        size = f"{len(shown):,} of {len(self):,} rows and {shown.shape[1]} of {self.shape[1]} columns"
        return f"{_table(shown)}<p>{size}. pandas.DataFrame(summary) shows them all.</p>"


def _table(table: pd.DataFrame) -> str:
    shown = table.round(3).astype(object).where(table.notna(), "")
    with pd.option_context("display.max_colwidth", None):
        return shown.to_html(index=False, border=0)


def results_page(lines: pd.DataFrame, verdicts: list[Verdict], warnings: list[str]) -> str:
    said = [f"Warning: {warning}" for warning in warnings]
    parts = [_table(lines)]
    for verdict in verdicts if len(verdicts) <= _MOST_VERDICTS else ():
        items = "".join(f"<li>{escape(sentence)}</li>" for sentence in verdict.sentences)
        parts.append(f"<h4>{escape(verdict.dataset)}</h4><ul>{items}</ul>")
    return "".join([*parts, *(f"<p>{escape(line)}</p>" for line in said)])
