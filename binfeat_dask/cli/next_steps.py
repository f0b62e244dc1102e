"""The commands to type after a run, each about the model that its conclusion describes."""

import shlex
from pathlib import Path

from binfeat_dask.analysis.names import pipeline_name
from binfeat_dask.analysis.verdict import Verdict
from binfeat_dask.cli.output import tell
from binfeat_dask.workflows.results import Results


def tell_next_steps(results: Results, verdicts: list[Verdict], average: str) -> None:
    """Of several datasets, the first with a winner serves as the example."""
    if not (verdict := next((one for one in verdicts if one.winner), None)):
        return
    here, path = Path.cwd(), results.folder
    folder = str(path.relative_to(here) if path.is_relative_to(here) else path)
    dataset = ["--dataset", verdict.dataset] * (len(results.positives) > 1)
    by = ["--by", verdict.by] * (verdict.by != results.by)
    averaged = ["--average", average] * (average != "macro")
    named = ["--pipeline", verdict.named] if verdict.named else []
    # predict and export have no --average, so its winner goes by name.
    model = ["--pipeline", pipeline_name(verdict.winner)] if averaged and verdict.winner else by + named
    steps = {
        "see one outcome in full": ["summary", folder, *dataset, *by, *averaged] * (len(verdicts) > 1),
        "write a report to share": ["report", folder, *by, *averaged, *named],
        "find a model of few columns": ["panel", folder, *dataset],
        "give new rows their risks": ["predict", folder, "NEW_FILE", *dataset, *model],
        "save the model as one file": ["export", folder, "--out", "model.binfeat", *dataset, *model],
    }
    tell("What to do next:")
    width = max(map(len, steps))
    for purpose, words in steps.items():
        if words:
            tell(f"  {purpose:{width}}  binfeat {shlex.join(words)}")
