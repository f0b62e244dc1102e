"""How much is submitted at a time, and in what order it runs."""

import binfeat_dask
from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.experiment.tree import cells_by_split
from tests.engine.harness import TRIVIAL
from tests.support import small_job, wait_until


def test_the_scheduler_holds_a_bounded_number_of_tasks_and_none_at_the_end(client):
    def n_tasks():
        return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    (plan,) = plan_job(
        small_job(classifiers=[{"method": TRIVIAL, "tag": list(range(10))}], folds=10, repeats=12)
    )
    finished, held = [], []
    with Executor(client=client) as executor:
        for batch in executor.stream(cells_by_split(plan)):
            finished += [node.id for node, _ in batch]
            held.append(n_tasks())
    assert len(finished) == len(set(finished)) == 1200
    assert 0 < max(held) < 1000
    wait_until(lambda: n_tasks() == 0)


def test_every_folds_extraction_runs_before_most_cells_so_that_none_is_left_to_run_alone(tmp_path):
    log = str(tmp_path / "calls")
    job = small_job(
        extractors=["none", {"method": "tests.plugins.CountedExtractor", "log": log}],
        classifiers=[{"method": "tests.plugins.Probe", "log": log, "seconds": 0.01, "tag": list(range(10))}],
        workers=1,
        out=tmp_path / "store",
    )
    binfeat_dask.run(job, quiet=True)
    calls = (tmp_path / "calls").read_text().split()
    assert (calls[:12].count("extract"), calls.count("fit")) == (3, 60)
