"""The example notebook, in a real kernel."""

import nbformat
from nbclient import NotebookClient

import binfeat_dask
from tests.support import ROOT, bits, small_job


def test_the_example_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "resistance.ipynb", 4)
    NotebookClient(notebook, timeout=280, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    results, summary, figure, calls = (
        one["data"] for one in outputs if one["output_type"] == "execute_result"
    )
    assert "Skipped: it has 198 rows of class 'S' and 2 rows" in results["text/html"]
    assert "is none+none+__main__.AnyMarker_" in results["text/html"]
    assert "sklearn.linear_model.LogisticRegression(C=0.1)" in summary["text/html"]
    assert "<svg" in figure["image/svg+xml"]
    assert "'S'" in calls["text/plain"]


def test_a_users_names_stay_text(stored):
    results = stored(small_job(data=bits(), name="<b>ward"))
    for shown in (results._repr_html_(), results.summary()._repr_html_()):
        assert "&lt;b&gt;ward" in shown
        assert "<b>" not in shown


def test_dir_lists_the_api():
    assert {"Job", "Results", "figures", "run"} <= set(dir(binfeat_dask))
