"""A line for each of a store's datasets, and for each outcome that was skipped."""

import pandas as pd

from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.store.jobs import skipped_outcomes
from binfeat_dask.store.reader import Reader

_FIGURES = ["score", "corrected", "low", "high", "sensitivity", "specificity"]


def outcome_lines(reader: Reader, verdicts: list[Verdict]) -> pd.DataFrame:
    """`cases` are the rows of the positive class, or else of the rarest."""
    sizes = reader.query("SELECT dataset, label, count(*) AS n FROM rows GROUP BY ALL").to_pandas()
    lines: list[dict[str, object]] = []
    for verdict in verdicts:
        stored = reader.manifest.datasets[verdict.dataset]
        own = sizes[sizes["dataset"] == verdict.dataset]
        calls = {"sensitivity": verdict.sensitivity, "specificity": verdict.specificity}
        doubt = "not shown to beat chance" * bool(verdict.doubts)
        lines.append(
            {
                "dataset": verdict.dataset,
                "rows": stored.n_samples,
                "cases": (own[own["label"] == stored.positive] if stored.positive else own)["n"].min(),
                "winner": pipeline_name(verdict.winner) if verdict.winner else "",
                "score": verdict.score,
                **dict(zip(_FIGURES[1:4], verdict.corrected or (), strict=False)),
                **{name: figure.value for name, figure in calls.items() if figure},
                "note": doubt if verdict.winner else verdict.sentences[0],
            }
        )
    lines += [
        {"dataset": name, "winner": "", "note": f"Skipped: {reason}"}
        for name, reason in skipped_outcomes(reader.manifest).items()
    ]
    table = pd.DataFrame(lines, columns=["dataset", "rows", "cases", "winner", *_FIGURES, "note"])
    return table.astype({"rows": "Int64", "cases": "Int64"} | dict.fromkeys(_FIGURES, float))
