"""Killing runs at seeded moments, and checking what they leave."""

import random
import time

import pandas as pd

from tests.engine.harness import Run, is_running

BATCH_CELLS = 50
# A sign in the store, and the most seconds after it. Writes are brief, so most kills aim at one.
_MOMENTS = [
    ("manifest.json", 0.5),
    (".staging/*/cells", 0.01),
    (".staging/*/predictions", 0.005),
    ("predictions/part-*", 0.0005),
]


def assert_whole(store):
    """As a reader without binfeat finds it. Gives the cells."""
    cells, predictions = (pd.read_parquet(store / table) for table in ("cells", "predictions"))
    assert cells["cell_id"].is_unique
    assert not predictions.duplicated(["cell_id", "row"]).any()
    assert (cells["status"] == "ok").all()
    n_predicted = predictions["cell_id"].value_counts().reindex(cells["cell_id"])
    assert n_predicted.tolist() == cells[["tp", "fp", "fn", "tn"]].sum(axis=1).tolist()
    return cells


def _wait_for_new(pattern, store, run, pause=0.001):
    def seen():
        try:
            return {(path, path.stat().st_ino) for path in store.glob(pattern)}
        except FileNotFoundError:
            return set()

    before, deadline = seen(), time.monotonic() + 180
    while not seen() - before:
        assert is_running(run.process) and time.monotonic() < deadline, run.said
        time.sleep(pause)


def _kill_once(run, store, seed):
    draw = random.Random(seed)
    sign, longest = draw.choice(_MOMENTS)
    if sign != "manifest.json" and draw.random() < 0.5:
        _wait_for_new("cells/part-*", store, run, pause=0.03)
    _wait_for_new(sign, store, run)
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
