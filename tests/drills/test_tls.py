"""A scheduler, two workers and a client on four hosts, over TLS, with something going wrong at each."""

import sys

import pytest
from distributed import Security

from binfeat_dask import Results
from tests.drills.network import HUB, HUB_ADDRESS
from tests.engine.harness import ANY_PORT, Run, n_stored, write_job
from tests.engine.kills import assert_whole
from tests.support import BINFEAT, assert_same_results, wait_until

pytestmark = pytest.mark.timeout(900)
SCHEDULER = f"tls://{HUB_ADDRESS}:8786"


def credentials(folder):
    """Dask's settings for a new certificate, which is its own authority."""
    folder.mkdir()
    made = Security.temporary()
    (folder / "cert.pem").write_text(made.tls_client_cert)
    (folder / "key.pem").write_text(made.tls_client_key)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": folder / "cert.pem", "TIMEOUTS__TCP": "20s"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": folder / "cert.pem", f"TLS__{role}__KEY": folder / "key.pem"}
    return {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}


class Site:
    def __init__(self, network, folder):
        self.network, self.folder, self._n_started = network, folder, 0
        self.addresses = {HUB: HUB_ADDRESS} | {host: network.add_host(host) for host in ("a", "b", "client")}
        self.tls = credentials(folder / "keys")
        (folder / "client").mkdir()
        self.scheduler = self._start(HUB, "scheduler", "--protocol", "tls", "--port", 8786)
        self.scheduler.until(lambda: "Scheduler at" in self.scheduler.said)

    def start_worker(self, host):
        worker = self._start(host, "worker", SCHEDULER, "--nthreads", 1, "--no-nanny")
        worker.until(lambda: "Registered to" in worker.said)
        return worker

    def _start(self, host, role, *options):
        self._n_started += 1
        place = self.folder / f"{host}-{self._n_started}"
        # Each command has mounts of its own, so this hides the client's data and store from it alone.
        hiding = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self.folder / "client"]
        dask = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options]
        listening = ["--host", self.addresses[host], "--dashboard-address", ANY_PORT, "--no-dashboard"]
        return self.network.start(
            host, [*hiding, *dask, *listening], place / "log", TMPDIR=str(place), **self.tls
        )

    def run(self, job, scheduler=SCHEDULER, settings=None):
        command = [BINFEAT, "run", job, "--scheduler", scheduler]
        settings = self.tls if settings is None else settings
        return self.network.start("client", command, job.with_suffix(".log"), **settings)

    def is_resending(self, host):
        return "backoff:" in self.network.output(host, "ss", "--tcp", "--info", "--numeric")


def test_a_run_that_loses_a_worker_two_links_and_its_client_equals_an_undisturbed_one(network, tmp_path):
    site, store = Site(network, tmp_path), tmp_path / "client" / "store"
    (slow := tmp_path / "slow").touch()
    job = write_job(
        tmp_path / "client", 20, "repeats = 20", ["none", "pca", "chi2(k=3)"], seconds=0.2, slow_while=slow
    )
    first, _ = site.start_worker("a"), site.start_worker("b")
    client = site.run(job)

    def goes_on():
        before = n_stored(store)
        client.until(lambda: n_stored(store) > before + 40)

    goes_on()
    first.kill()
    goes_on()
    site.start_worker("a")

    network.cut("client")
    wait_until(lambda: site.is_resending("client"))
    network.restore("client")
    goes_on()

    network.cut("b")
    removal = f"Remove worker addr: tls://{site.addresses['b']}"
    client.until(lambda: removal in site.scheduler.said)
    goes_on()
    network.restore("b")
    site.start_worker("b")
    goes_on()

    client.kill()
    assert 200 < len(assert_whole(store)) < 2400
    slow.unlink()
    resumed = site.run(job)
    assert resumed.wait() == 0, resumed.said
    assert "cells are already in" in resumed.said

    with Run(job, "--workers", 2, "--out", tmp_path / "local") as local:
        assert local.wait() == 0, local.said
    disturbed, undisturbed = Results(store), Results(tmp_path / "local")
    assert_same_results(disturbed, undisturbed)
    assert disturbed.query("FROM features ORDER BY ALL").equals(
        undisturbed.query("FROM features ORDER BY ALL")
    )


def test_a_client_without_the_certificate_is_turned_away(network, tmp_path):
    site = Site(network, tmp_path)
    job = write_job(tmp_path / "client")
    site.start_worker("a")
    authority = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE"
    trusting = {authority: site.tls[authority]}
    for scheduler, settings in [
        (SCHEDULER, {}),
        (SCHEDULER, trusting),
        (SCHEDULER, credentials(tmp_path / "other") | trusting),
        (SCHEDULER.replace("tls", "tcp"), {}),
    ]:
        stranger = site.run(job, scheduler, settings | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"})
        assert stranger.wait() == 2, stranger.said
        assert f"Error: cannot reach a scheduler at {scheduler}" in stranger.said
        assert "Traceback" not in stranger.said
    assert "Receive client connection" not in site.scheduler.said
    assert site.run(job).wait() == 0
    assert "Receive client connection" in site.scheduler.said
