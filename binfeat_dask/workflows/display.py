"""Results as a notebook shows them. Users' text stays text."""

from html import escape

import pandas as pd

from binfeat_dask.analysis.judging import CORRECTED
from binfeat_dask.analysis.overview import outcome_lines
from binfeat_dask.analysis.summary_layouts import best
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.store.reader import Reader
from binfeat_dask.store.schemas import PIPELINE
from binfeat_dask.workflows.conclusion import conclude, in_short

_MOST_PIPELINES, _MOST_VERDICTS = 10, 3
_NEXT = (
    "What to do next: results.summary() gives the ranking, and results.pipeline() the fitted model. "
    "binfeat_dask's write_report, panel, predict and export each take these results."
)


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


def _items(sentences: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>"


def results_page(reader: Reader, verdicts: list[Verdict], warnings: list[str]) -> str:
    conclusions, parts = [conclude(verdict, reader) for verdict in verdicts], []
    for one in conclusions if len(conclusions) <= _MOST_VERDICTS else ():
        parts.append(f"<h4>{escape(one.verdict.dataset)}</h4>{_items(one.sentences)}")
    if len(conclusions) > 1:
        parts += [f"<p>Warning: {escape(warning)}</p>" for warning in warnings]
    short = _items([*in_short(conclusions), *[_NEXT] * any(verdict.winner for verdict in verdicts)])
    return "".join([*parts, _table(outcome_lines(reader, verdicts)), "<h4>In short</h4>", short])
