"""[cluster] on a real SLURM of one node, which lives in a namespace and a temporary folder."""

import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from binfeat_dask import Job, Results
from tests.drills.network import HUB, HUB_ADDRESS, LINK
from tests.engine.harness import n_stored, write_job
from tests.engine.kills import assert_whole
from tests.support import BINFEAT, assert_same_results, wait_until

pytestmark = pytest.mark.timeout(900)

CONFIGURATION = """\
ClusterName=drill
SlurmctldHost={host}({address})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, network, folder):
        self._network, configuration = network, folder / "slurm.conf"
        host = socket.gethostname().partition(".")[0]
        configuration.write_text(CONFIGURATION.format(host=host, address=HUB_ADDRESS, folder=folder))
        self._environment = {"SLURM_CONF": str(configuration)}
        # It uses no control groups, and only this plugin starts where none are mounted.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "spool").mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        munge = self.start(
            ["munged", "-F", "-f", f"--socket={folder}/munge.socket", *files], folder / "munge"
        )
        munge.until((folder / "munge.socket").exists)
        controller = self.start(["slurmctld", "-D"], folder / "slurmctld")
        controller.until(lambda: self.ask("sinfo", "-h"))
        node = self.start(["slurmd", "-D"], folder / "slurmd")
        node.until(lambda: self.ask("sinfo", "-h", "-o", "%T").strip() == "idle")

    def start(self, command, log):
        return self._network.start(HUB, command, log, **self._environment)

    def ask(self, *command, check=False):
        return self._network.output(HUB, *command, env=os.environ | self._environment, check=check)

    def states(self, *options):
        """Of the jobs in the queue, oldest first."""
        return self.ask("squeue", "-h", "-o", "%T", "--sort=i", *options, check=True).split()

    def assert_empties(self):
        assert set(self.states()) <= {"COMPLETING"}
        wait_until(lambda: not self.states())


@pytest.fixture
def slurm(network):
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs munge, slurmctld, slurmd and slurm-client")
    # A socket's path must be short, which a test's own folder is not.
    started = Slurm(network, Path(network.enter_context(tempfile.TemporaryDirectory())))
    yield started
    started.ask("scancel", "--partition=all")
    wait_until(lambda: not started.states())


def start_run(slurm, folder, **settings):
    """Its cells are slow until the file `slow` is deleted."""
    (folder / "slow").touch()
    settings = {"kind": "slurm", "cores": 2, "memory": "4GB", "interface": LINK} | settings
    table = "\n".join(f"{name} = {value!r}" for name, value in settings.items())
    job = write_job(folder, 20, f"repeats = 40\n[cluster]\n{table}", seconds=0.5, slow_while=folder / "slow")
    return job, slurm.start([BINFEAT, "run", job], folder / "log")


def test_a_job_scales_up_over_tls_and_leaves_nothing_in_the_queue(slurm, run, tmp_path):
    job, client = start_run(slurm, tmp_path, max_jobs=2)
    client.until(lambda: slurm.states() == ["RUNNING"] * 2)
    client.until(lambda: n_stored(tmp_path / "store"))

    def n_registered():
        return sum(log.read_text().count("Registered to:") for log in tmp_path.glob("slurm-*.out"))

    client.until(lambda: n_registered() == 4)
    assert all(f"tls://{HUB_ADDRESS}" in log.read_text() for log in tmp_path.glob("slurm-*.out"))
    (tmp_path / "slow").unlink()
    assert client.wait() == 0, client.said
    slurm.assert_empties()
    assert not list(tmp_path.glob(".binfeat-keys-*"))
    assert "Traceback" not in client.said
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(job, workers=2), "undisturbed"))


def test_ctrl_c_takes_running_and_waiting_jobs_out_of_the_queue(slurm, tmp_path):
    _, client = start_run(slurm, tmp_path, max_jobs=3)
    client.until(lambda: sorted(slurm.states()) == ["PENDING", "RUNNING", "RUNNING"])
    client.until(lambda: n_stored(tmp_path / "store"))
    os.killpg(client.process.pid, signal.SIGINT)
    assert client.wait() == 130, client.said
    slurm.assert_empties()
    assert not list(tmp_path.glob(".binfeat-keys-*"))
    assert 0 < len(assert_whole(tmp_path / "store")) < 1600


def test_workers_retire_before_their_wall_time_and_a_new_job_takes_over(slurm, tmp_path):
    _, client = start_run(slurm, tmp_path, max_jobs=1, walltime="00:00:40")
    client.until(lambda: len(slurm.states("--states=all")) > 1)
    assert slurm.states("--states=all")[0] == "COMPLETED"
    (tmp_path / "slow").unlink()
    assert client.wait() == 0, client.said
    slurm.assert_empties()
    assert len(assert_whole(tmp_path / "store")) == 1600
