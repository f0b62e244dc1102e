"""After any process is killed, the same command finishes the job."""

import psutil
import pytest

from binfeat_dask import Job, Results
from tests.engine.harness import FAULTY, Run, is_running, logged_pids, write_job
from tests.engine.kills import assert_whole, kill_repeatedly
from tests.support import assert_same_results, wait_until


@pytest.fixture
def held(tmp_path):
    """A job whose cells wait until the file `hold` is deleted, and log their processes in `pids`."""
    (tmp_path / "hold").touch()
    return write_job(tmp_path, 20, held_by=tmp_path / "hold", log=tmp_path / "pids")


def test_local_processes_listen_on_loopback_and_die_with_their_client_even_in_native_code(tmp_path):
    job = write_job(tmp_path, method=FAULTY, how="native_hang", log=tmp_path / "pids")
    with Run(job, "--workers", 2) as client:
        client.until(lambda: logged_pids(tmp_path / "pids"))
        family = client.descendants()
        listening = {
            (process.pid, socket.laddr.ip)
            for process in (client.process, *family)
            for socket in process.net_connections("inet")
            if socket.status != psutil.CONN_ESTABLISHED and not socket.raddr
        }
        assert {host for _, host in listening} == {"127.0.0.1"}
        assert logged_pids(tmp_path / "pids")[0] in [process.pid for process in family]
        client.kill()
        wait_until(lambda: not any(map(is_running, family)), 30)


def test_a_killed_scheduler_ends_the_run_with_a_message_and_a_new_one_finishes_it(held, own, run, tmp_path):
    scheduler = own.start_scheduler()
    own.start_worker()
    with Run(held, "--scheduler", own.file) as client:
        client.until(lambda: logged_pids(tmp_path / "pids"))
        scheduler.kill()
        assert client.wait() == 1
        assert "Error: the scheduler was lost" in client.said
        assert "Traceback" not in client.said
    (tmp_path / "hold").unlink()
    own.start_scheduler()
    own.start_worker()
    with Run(held, "--scheduler", own.file) as client:
        assert client.wait() == 0, client.said
    assert_same_results(Results(tmp_path / "store"), run(Job.from_toml(held), "undisturbed"))


def test_a_killed_clients_step_is_stopped_and_its_lock_blocks_nobody(held, client, tmp_path):
    address = client.scheduler.address
    with Run(held, "--scheduler", address) as first:
        step = psutil.Process(first.until(lambda: logged_pids(tmp_path / "pids"))[0])
        with Run(held, "--scheduler", address) as second:
            assert second.wait() == 2
            assert "another run is writing to" in second.said
        first.kill()
    wait_until(lambda: not is_running(step))
    (tmp_path / "hold").unlink()
    with Run(held, "--scheduler", address) as third:
        assert third.wait() == 0, third.said
    assert len(assert_whole(tmp_path / "store")) == 40


def test_seeded_kills_lose_repeat_and_tear_no_row(client, run, tmp_path):
    job = write_job(tmp_path, 20, "repeats = 10", seconds=0.004)
    assert len(list(kill_repeatedly(job, client.scheduler.address, range(3)))) == 3
    assert len(assert_whole(tmp_path / "store")) < 400
    assert_same_results(run(Job.from_toml(job)), run(Job.from_toml(job), "undisturbed"))
