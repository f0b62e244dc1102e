"""Real processes for tests to start, watch and kill."""

import multiprocessing
import os
import signal
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq

from binfeat_dask.cli.app import main
from binfeat_dask.store import writer
from tests.support import bits, wait_until

TRIVIAL, FAULTY = "tests.engine.plugins.Trivial", "tests.engine.plugins.Faulty"
ANY_PORT = "127.0.0.1:0"
_ENVIRONMENT = {
    # Many of Dask's processes wait at once here, and these keep each one busy.
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
}

_forks = multiprocessing.get_context("forkserver")


def write_job(folder, n_pipelines=5, settings="", extractors=("none",), **parameters):
    """A job of trivial classifiers on two folds."""
    X, y = bits(n_rows=40)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "table.csv", index=False)
    if "method" not in parameters:
        parameters |= {"method": TRIVIAL, "tag": list(range(n_pipelines))}
    written = ", ".join(
        f"{name} = {str(value) if isinstance(value, Path) else value!r}" for name, value in parameters.items()
    )
    (folder / "job.toml").write_text(
        f"folds = 2\nout = 'store'\nextractors = {list(extractors)}\noversamplers = ['none']\n"
        f"classifiers = [{{ {written} }}]\n{settings}\n[datasets.table]\npath = 'table.csv'\ntarget = 'y'\n"
    )
    return folder / "job.toml"


def logged_pids(log):
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def n_stored(store):
    return sum(pq.read_metadata(file).num_rows for file in store.glob("cells/*.parquet"))


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendants_that(process, condition):
    """Libraries run short commands such as `uname`, so one may end while it is being looked at."""
    found = []
    for descendant in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if condition(descendant):
                found.append(descendant)
    return found


class Started:
    """A process. Leaving the block kills it and all that descends from it."""

    def __init__(self, pid, log):
        self.process, self._log, self._descendants = psutil.Process(pid), log, set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        family = [self.process, *self.descendants()]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.wait()
        wait_until(lambda: not any(map(is_running, family)))

    @property
    def said(self):
        return self._log.read_text()

    def descendants(self):
        """Those that it has now, and those that it was seen to have."""
        with suppress(psutil.NoSuchProcess):
            self._descendants.update(self.process.children(recursive=True))
        return list(self._descendants)

    def until(self, condition, seconds=180):
        """Fails with what the process said, if it ends first."""

        def holds():
            was_running = is_running(self.process)
            value = condition()
            assert value or was_running, self.said
            return value

        return wait_until(holds, seconds)

    def kill(self):
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, self.said


class Program(Started):
    def __init__(self, command, log, **environment):
        with log.open("w") as file:
            self._handle = subprocess.Popen(
                list(map(str, command)),
                cwd=log.parent,
                env=os.environ | _ENVIRONMENT | environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        super().__init__(self._handle.pid, log)

    def wait(self, seconds=240):
        return self._handle.wait(seconds)


class Run(Started):
    """`binfeat run`, forked from a process that has done its imports."""

    def __init__(self, job, *options, batch_cells=None):
        log = job.with_suffix(".log")
        log.write_text("")
        self._handle = _forks.Process(target=_run, args=([*map(str, (job, *options))], log, batch_cells))
        self._handle.start()
        super().__init__(self._handle.pid, log)

    def wait(self, seconds=240):
        self._handle.join(seconds)
        return self._handle.exitcode


def _run(arguments, log, batch_cells):
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    if batch_cells:
        writer._BATCH_CELLS = batch_cells
    main(["run", *arguments])


class OwnCluster(ExitStack):
    """A scheduler and workers started as a user would. The scheduler has no binfeat to import."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.file = folder, folder / "scheduler.json"
        self._n_started = 0
        packages = folder / "packages-but-binfeat"
        packages.mkdir(parents=True)
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if "binfeat" not in entry.name:
                (packages / entry.name).symlink_to(entry)
        self.without_binfeat = {"python": ["-S"], "PYTHONPATH": str(packages)}

    def start_scheduler(self):
        self.file.unlink(missing_ok=True)
        scheduler = self._start("scheduler", ["--port", 0], **self.without_binfeat)
        scheduler.until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        return scheduler

    def start_worker(self, *options, **environment):
        worker = self._start("worker", ["--nthreads", 1, *(options or ["--no-nanny"])], **environment)
        worker.until(lambda: "Registered to" in worker.said)
        return worker

    def _start(self, role, options, python=(), **environment):
        self._n_started += 1
        (place := self.folder / f"{role}-{self._n_started}").mkdir()
        command = [
            sys.executable,
            *python,
            "-m",
            f"distributed.cli.dask_{role}",
            "--scheduler-file",
            self.file,
        ]
        command += ["--host", "127.0.0.1", "--dashboard-address", ANY_PORT, "--no-dashboard", *options]
        return self.enter_context(Program(command, place / "log", TMPDIR=str(place), **environment))
