"""Damage is named or repaired, and never read as results."""

import re
import shutil

import pytest

import binfeat_dask
from binfeat_dask import InputError, Results
from binfeat_dask.store.cache import Cache
from tests.engine.harness import TRIVIAL
from tests.support import assert_same_results, small_job


def job_with(tags, log):
    extractor = {"method": "tests.plugins.CountedExtractor", "log": str(log)}
    return small_job(extractors=[extractor], classifiers=[{"method": TRIVIAL, "tag": tags}])


@pytest.fixture(scope="module")
def whole(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    job = job_with([0, 1], folder / "log")
    job.out = folder / "store"
    return binfeat_dask.run(job, client, quiet=True)


@pytest.fixture
def store(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "store")


@pytest.fixture
def log(whole):
    return whole.folder.with_name("log")


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-20])


@pytest.mark.parametrize("damage", [flip_a_byte, cut_short])
@pytest.mark.parametrize("table", ["cells", "predictions", "rows"])
def test_a_damaged_file_is_named_by_readers_and_by_a_rerun(store, log, run, table, damage):
    damage(file := max((store / table).glob("*-*-*.parquet")))
    results = Results(store)
    for read in (results.status, lambda: results.query(f"FROM {table}"), lambda: run(job_with([0, 1], log))):
        with pytest.raises(InputError, match=re.escape(f"{file} is damaged")):
            read()


def test_a_missing_file_of_predictions_is_named(store):
    file = max((store / "predictions").glob("part-*"))
    file.unlink()
    with pytest.raises(InputError, match=f"part-{file.name.split('-')[1]}.* is missing"):
        Results(store).query("FROM predictions")


@pytest.mark.parametrize("pattern", ["cells/part-*", "rows/*-*-*", "cells/0-schema.parquet"])
def test_deleting_a_damaged_file_and_running_again_restores_the_store(store, whole, log, run, pattern):
    cut_short(file := max(store.glob(pattern)))
    with pytest.raises(InputError, match=r"delete .* and run the job again"):
        Results(store).status()
    file.unlink()
    results = run(job_with([0, 1], log))
    assert_same_results(results, whole)
    assert results.query("FROM rows").equals(whole.query("FROM rows"))


def test_only_damaged_cache_entries_are_computed_again(store, whole, log, run):
    first, second, _ = sorted(store.glob("cache/[0-9a-f]???????????????.npz"))
    cut_short(first)
    # The middle of its largest array, since a zip file's headers hold bytes that nothing reads.
    content, X = bytearray(second.read_bytes()), Cache(store).get(second.stem).X_train
    content[content.index(X.tobytes(order="A")) + X.nbytes // 2] ^= 1
    second.write_bytes(content)
    for file in store.glob("cells/part-*"):
        file.unlink()
    log.write_text("")
    assert_same_results(run(job_with([0, 1], log)), whole)
    assert log.read_text().split() == ["extract"] * 2
    assert all(Cache(store).get(file.stem) for file in (first, second))
