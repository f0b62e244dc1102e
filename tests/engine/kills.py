"""Killing runs at seeded moments, and checking what they leave."""

import random
import time

import pandas as pd

from tests.engine.harness import Run, is_running

BATCH_CELLS = 50


def assert_whole(store):
    """As a reader without binfeat finds it. Gives the cells."""
    cells, predictions = (pd.read_parquet(store / table) for table in ("cells", "predictions"))
    assert cells["cell_id"].is_unique
    assert not predictions.duplicated(["cell_id", "row"]).any()
    assert (cells["status"] == "ok").all()
    n_predicted = predictions["cell_id"].value_counts().reindex(cells["cell_id"])
    assert n_predicted.tolist() == cells[["tp", "fp", "fn", "tn"]].sum(axis=1).tolist()
    return cells


def _kill_once(run, store, seed):
    """Writing takes little of a run's time, so most moments are drawn from within a write."""
    draw = random.Random(seed)
    began, longest = draw.choice(
        [
            ("manifest.json", 0.5),
            (".staging/*/cells", 0.01),
            (".staging/*/predictions", 0.003),
            ("predictions/part-*", 0.0005),
        ]
    )

    def seen():
        try:
            return {(path, path.stat().st_ino) for path in store.glob(began)}
        except FileNotFoundError:
            return set()

    before, deadline = seen(), time.monotonic() + 180
    while not seen() - before:
        assert is_running(run.process) and time.monotonic() < deadline, run.said
        time.sleep(0.0005)
    time.sleep(draw.uniform(0, longest))
    run.kill()


def kill_repeatedly(job, scheduler, seeds):
    """After each kill, yields the names of the batches that it cut short."""
    store, stored = job.with_name("store"), set()
    for seed in seeds:
        with Run(job, "--scheduler", scheduler, batch_cells=BATCH_CELLS) as run:
            _kill_once(run, store, seed)
        if (store / "cells" / "0-schema.parquet").exists():
            now = set(assert_whole(store)["cell_id"])
            assert now >= stored
            stored = now
        yield [batch.name for batch in store.glob(".staging/*")]
