"""What a run says on standard error."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from binfeat_dask.data.sample_size import SampleSize
from binfeat_dask.data.wording import count
from binfeat_dask.experiment.plan import Plan
from binfeat_dask.experiment.splits import fold_make_up
from binfeat_dask.text import printable

_SECONDS_BETWEEN_LINES = 10
_SHARE_BEFORE_ESTIMATES = 0.01
_SECONDS_BETWEEN_LOOKS = 2
_COMPILING = "Compiling the methods. That can take a minute, and is done only once."


def _has_compiled_since(moment: float) -> bool:
    """numba saves each kernel that it compiles: where it is told, beside the source, or in its own cache."""
    told = os.environ.get("NUMBA_CACHE_DIR")
    # pathlib's would raise for a user with no home.
    own = Path(os.path.expanduser("~/.cache/numba"))  # noqa: PTH111
    folders = [Path(told)] if told else [Path(__file__).parents[1], own]
    return any(file.stat().st_mtime > moment for folder in folders for file in folder.rglob("*.nbi"))


class RunLog:
    def __init__(self, quiet: bool) -> None:
        self._started = self._last_look = time.time()
        self.console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._said_of_outcomes: set[str] = set()

    def say(self, message: str) -> None:
        self.console.print(printable(message))

    def say_if_compiling(self) -> None:
        if time.time() - self._last_look >= _SECONDS_BETWEEN_LOOKS:
            self._last_look = time.time()
            if _has_compiled_since(self._started):
                self.say(_COMPILING)
                self._last_look = float("inf")

    def introduce(self, plan: Plan, is_outcome: bool = False) -> None:
        dataset = plan.dataset
        classes = ", ".join(f"{label} ({n_rows:,})" for label, n_rows in dataset.class_counts.items())
        positive = "each against the rest" if dataset.positive is None else f"positive: {dataset.positive}"
        self.say(
            f"{plan.name}: {len(dataset.y):,} rows × {len(dataset.columns):,} features; "
            f"classes {classes}; {positive}"
        )
        for part in filter(None, (dataset, dataset.holdout)):
            indent = "  " if part is dataset else "    "
            if part is not dataset:
                self.say("  The holdout:")
            for line in (*part.notices, *(f"Warning: {warning}" for warning in part.warnings)):
                # Outcomes of one table would each repeat how it was read.
                if line not in self._said_of_outcomes or line.startswith("Warning"):
                    self.say(indent + line)
                self._said_of_outcomes.update([line] * is_outcome)
        # The criteria are for clinical models, and would ask absurd numbers of a table of genes.
        if dataset.codebook.may_be_of_patients:
            self.say(f"  {SampleSize.of(dataset.codebook, dataset.class_counts).in_words}")
        repeats = f" × {plan.n_repeats} repeats" if plan.n_repeats > 1 else ""
        self.say(
            f"  {count(len(plan.pipelines), 'pipeline')} × {plan.n_folds} folds{repeats} = {plan.n_cells:,} "
            "cells (each is one pipeline on one fold)"
        )
        if plan.entrants:
            self.say(
                f"  The table is large, so {len(plan.entrants):,} of them race: those that are almost "
                "surely not the best are stopped early. To run every cell, give --complete."
            )
        for method in plan.left_out:
            self.say(f"  {method.name} is left out, as it is too slow above {method.most_rows:,} rows.")
        if dataset.groups is not None:
            make_up = fold_make_up(dataset, plan.folds[0], plan.n_folds)
            spans = (
                f"{counts.min():,} to {counts.max():,} of class {label}"
                for label, counts in zip(dataset.classes, make_up.T, strict=True)
            )
            self.say(f"  Each group stays in one fold. A fold's test rows have {', '.join(spans)}.")
            if lacking := int((make_up == 0).any(axis=1).sum()):
                self.say(f"  {lacking} of the folds lack a class, so their AUC is left undefined.")


class CellCounter:
    """Counts cells. Time left is judged by rows, since a cell of a tall table takes longer."""

    def __init__(self, log: RunLog, bar: Progress, to_run: dict[Plan, int]) -> None:
        self._log, self._bar = log, bar
        self.n_cells, self.n_done, self.n_failed = sum(to_run.values()), 0, 0
        self._work, self._work_done = sum(len(plan.dataset.y) * n for plan, n in to_run.items()), 0
        self._task = bar.add_task("", total=self._work)
        self._started = self._last_line = time.monotonic()

    def count(self, n_rows: int, failed: bool) -> None:
        self.n_done += 1
        self.n_failed += failed
        self._work_done += n_rows

    def show(self) -> None:
        now = time.monotonic()
        line = f"{self.n_done:,}/{self.n_cells:,} cells" + (
            f", {self.n_failed:,} failed" if self.n_failed else ""
        )
        line += f", {_clock(now - self._started)} gone"
        # The first cells wait for imports, and would give an absurd figure.
        if self._work_done > self._work * _SHARE_BEFORE_ESTIMATES:
            line += f", about {_clock((now - self._started) * (self._work / self._work_done - 1))} left"
        if not self.n_done:
            line = f"Starting, {_clock(now - self._started)} gone"
            self._log.say_if_compiling()
        self._bar.update(self._task, completed=self._work_done, description=line)
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._log.say(line)
            self._last_line = now


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def counting_cells(log: RunLog, to_run: dict[Plan, int]) -> Iterator[CellCounter]:
    """A live bar in a terminal or notebook, and a line now and then in a log."""
    console = log.console
    live = (console.is_terminal or console.is_jupyter) and not console.quiet
    columns = (BarColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, disable=not live, transient=True, refresh_per_second=4) as bar:
        yield CellCounter(log, bar, to_run)
