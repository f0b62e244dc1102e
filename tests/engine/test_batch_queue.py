"""The job scripts of each queue, run here by a shell. The drills put them through a real SLURM."""

import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dask
import pytest
from distributed import Client

import binfeat_dask
from binfeat_dask import InputError, RunError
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
    (tmp_path := tmp_path / "Ann's data").mkdir()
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


def test_a_run_waits_while_its_job_is_queued_and_stops_when_that_ends_with_no_worker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    # The queue lists the job for longer than the run would otherwise wait.
    queue = {
        "sbatch": "echo Submitted batch job 7",
        "squeue": "echo >> asked; [ $(wc -l < asked) -gt 2 ] || echo 7",
        "scancel": "",
    }
    for command, script in queue.items():
        (tmp_path / command).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / command).chmod(0o755)
    job = small_job(cluster={"kind": "slurm", "memory": "1GB", **ON_LOOPBACK})
    with (
        dask.config.set({"distributed.comm.timeouts.connect": 1}),
        pytest.raises(RunError, match=r"jobs ended.*slurm-\*\.out"),
    ):
        binfeat_dask.run(job, quiet=True)
    assert len((tmp_path / "asked").read_text()) > 2


def test_a_broken_tls_connection_leaves_the_others_alone(tmp_path, monkeypatch):
    """Plain TLS fails this under OpenSSL 3.6."""

    def connected(security):
        ends = socket.socketpair()
        with ThreadPoolExecutor() as pool:
            far = pool.submit(security.get_connection_args("worker")["ssl_context"].wrap_socket, ends[1])
            return security.get_listen_args("scheduler")["ssl_context"].wrap_socket(
                ends[0], True
            ), far.result()

    monkeypatch.chdir(tmp_path)
    with without_jobs(BatchQueue(kind="slurm", memory="1GB", **ON_LOOPBACK)) as cluster:
        (broken, gone), (sound, _far) = connected(cluster.security), connected(cluster.security)
    gone.close()
    with pytest.raises(OSError):
        broken.send(b"x")
    sound.setblocking(False)
    with pytest.raises(ssl.SSLWantReadError):
        sound.recv(1)
