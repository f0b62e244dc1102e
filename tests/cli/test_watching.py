import os
import re
import signal
import subprocess

import pytest

from binfeat_dask import Results
from tests.browser import browser_page
from tests.support import BINFEAT, ROOT, wait_until

BAR_NAMES = """() => Bokeh.documents.flatMap(page => [...page.all_models])
    .filter(model => model.data && model.data["show-name"])
    .flatMap(model => [...model.data["show-name"]])"""


@pytest.fixture
def running(tmp_path):
    """A slow run in a process group of its own, as a terminal would start it, and its log."""
    slow = f"svm, tests.plugins.Probe(seconds=0.1, log={str(tmp_path / 'fits')!r}, tag={list(range(50))})"
    grid = ["--extractors", "none,pca", "--oversamplers", "none,smote", "--classifiers", slow]
    with (log := tmp_path / "log").open("w") as file:
        process = subprocess.Popen(
            [BINFEAT, "run", "spect", *grid, "--workers", "2", "--out", tmp_path / "store"],
            cwd=ROOT,
            stdout=subprocess.DEVNULL,
            stderr=file,
            process_group=0,
        )
    wait_until((tmp_path / "fits").exists)
    yield process, log
    process.terminate()
    process.wait()


def test_the_dashboard_names_its_bars_by_step(running, tmp_path):
    address = re.search(r"Dashboard: (http://127\.0\.0\.1:\S+)", running[1].read_text())[1]
    with browser_page() as page:
        page.goto(address)
        page.wait_for_function(f"() => window.Bokeh?.documents && ({BAR_NAMES})().includes('fit_Probe')")
        assert set(page.evaluate(BAR_NAMES)) >= {"clean", "pca", "smote", "fit_svm", "fit_Probe"}
        page.screenshot(path=tmp_path / "dashboard.png")


def test_ctrl_c_keeps_the_finished_cells_and_exits_130(running, tmp_path):
    process, log = running
    wait_until(lambda: len((tmp_path / "fits").read_text().split()) >= 12)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 130
    assert "Traceback" not in log.read_text()
    n_kept = int(re.search(r"The (\d+) finished cells are kept", log.read_text())[1])
    (status,) = Results(tmp_path / "store").status().itertuples()
    assert (status.done, status.failed) == (n_kept, 0)
    assert 8 <= n_kept < status.total
