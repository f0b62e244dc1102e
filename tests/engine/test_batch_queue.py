"""The job scripts of each queue, run here by a shell. The drills put them through a real SLURM."""

import re
from contextlib import ExitStack

import pytest
from distributed import Client

import binfeat_dask
from binfeat_dask import InputError
from binfeat_dask.engine.batch_queue import without_jobs
from binfeat_dask.engine.versions import version_complaint
from binfeat_dask.experiment.job import BatchQueue
from tests.engine.harness import ANY_PORT, Program
from tests.support import small_job

ON_LOOPBACK = {"scheduler_options": {"host": "127.0.0.1", "dashboard_address": ANY_PORT}}
REQUESTS = {
    "slurm": ["#SBATCH -t 01:40:00", "#SBATCH --cpus-per-task=2", "#SBATCH --mem=4G", "#SBATCH -p short"],
    "pbs": ["#PBS -l walltime=01:40:00", "#PBS -l select=1:ncpus=2:mem=4096MB", "#PBS -q short"],
    "sge": ["#$ -l h_rt=01:40:00", "#$ -q short"],
    "lsf": ["#BSUB -W 01:40", "#BSUB -n 2", "#BSUB -q short"],
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_job_script_asks_for_its_share_and_starts_workers_over_tls_that_retire_in_time(
    kind, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    queue = BatchQueue(kind=kind, cores=2, memory="4GiB", walltime="1:40:00", queue="short", **ON_LOOPBACK)
    with ExitStack() as opened:
        cluster = opened.enter_context(without_jobs(queue))
        script = cluster.job_script()
        assert set(REQUESTS[kind]) <= set(script.splitlines()), script
        lifetime, stagger = map(
            int, re.search(r"--lifetime (\d+)s --lifetime-stagger (\d+)s", script).groups()
        )
        assert 3000 < lifetime + stagger < 6000
        assert {file.stat().st_mode & 0o077 for file in tmp_path.glob(".binfeat-keys-*")} == {0}

        (tmp_path / "job.sh").write_text(script)
        client = opened.enter_context(Client(cluster, set_as_default=False))
        shell = opened.enter_context(Program(["bash", "job.sh"], tmp_path / "log"))
        shell.until(lambda: len(client.nthreads()) == 2)
        assert [(at[:6], n) for at, n in client.nthreads().items()] == [("tls://", 1)] * 2
        assert version_complaint(client) is None
    assert not list(tmp_path.glob(".binfeat-keys-*"))


@pytest.mark.parametrize(
    ("settings", "message"), [({}, "the queue did not take a job"), ({"quue": "short"}, "quue")]
)
def test_a_missing_queue_or_a_mistaken_key_is_refused(settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    job = small_job(cluster={"kind": "slurm", "memory": "1GB", **ON_LOOPBACK, **settings})
    with pytest.raises(InputError, match=message):
        binfeat_dask.run(job, quiet=True)
