"""How much is submitted at a time, and in what order it runs."""

from binfeat_dask import __version__
from binfeat_dask.engine.execute import Execution
from binfeat_dask.engine.graph import Submitter
from binfeat_dask.engine.isolation import Terms, end_children
from tests.engine.harness import TRIVIAL
from tests.support import cells_of, small_job, wait_until

TEN = [{"method": TRIVIAL, "tag": list(range(10))}]


def test_the_scheduler_holds_a_bounded_number_of_tasks_and_none_at_the_end(client):
    def n_tasks():
        return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    cells = cells_of(small_job(classifiers=TEN, folds=10, repeats=20))
    finished, held = [], []
    for batch in Execution(client, None, 60, lambda: False).rounds([iter(cells)]):
        finished += [node.id for node, _ in batch]
        held.append(n_tasks())
    assert sorted(finished) == sorted(cell.id for cell in cells)
    assert 0 < max(held) < len(cells) / 2
    wait_until(lambda: n_tasks() == 0)


def test_long_steps_and_what_they_wait_for_rank_above_every_cell(client):
    def priorities(dask_scheduler):
        return [(task.priority, task.prefix.name) for task in dask_scheduler.tasks.values()]

    wait_until(lambda: not client.run_on_scheduler(priorities))
    terms = Terms("ordered", None, __version__)
    futures = Submitter(client, terms).submit(cells_of(small_job(extractors="none,pca", classifiers=TEN)))
    names = [name for _, name in sorted(wait_until(lambda: client.run_on_scheduler(priorities)))]
    assert sorted(names[:7]) == ["clean"] * 3 + ["data"] + ["pca"] * 3
    assert names[7:] == ["fit_Trivial"] * 60
    client.gather(list(futures.values()))
    client.run(end_children, terms.run)
