"""The lines that end a run and a summary."""

import shlex

import pytest

from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.conclusion import conclude, in_short
from tests.analysis.stores import fill
from tests.support import bits, command, small_job

HELPED = "Did extraction or oversampling help?"


def ending(*arguments):
    return command("summary", *arguments).stderr.partition("== In short ==\n")[2].splitlines()


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    job = small_job(data=bits(240, 200, signal=0.65), extractors="none, chi2(k=3)")
    return fill(tmp_path_factory.mktemp("with space"), job)


@pytest.mark.parametrize(("by", "flags"), [("roc_auc", []), ("mcc", ["--by", "mcc"])])
def test_it_gives_the_verdicts_figures_and_commands_for_the_same_model(selected, by, flags):
    (verdict,), (expect, model, helped, _, *steps) = selected.verdicts(by), ending(selected.folder, *flags)
    assert "{:.3f} on new rows (95% interval {:.3f} to {:.3f})".format(*verdict.corrected) in expect
    assert f"wrongly flagged {1 - verdict.specificity.value:.0%} of the non-cases" in expect
    assert "selection by chi-squared (k=3), then k nearest neighbours, the best of 2" in model
    assert helped.startswith(f"{HELPED} Yes.") and f"{verdict.control.differences[by].value:+.3f}" in helped
    typed = {words[0]: words[1:] for words in (shlex.split(step.partition("binfeat ")[2]) for step in steps)}
    assert list(typed) == ["report", "panel", "predict", "export"]
    assert typed["predict"] == [str(selected.folder), "NEW_FILE", *flags]


def test_methods_are_said_not_to_help_only_if_they_were_tried(selected):
    reader, (verdict,) = Reader(selected.folder), selected.verdicts()
    plain = verdict.model_copy(
        update={
            "winner": verdict.control.pipeline,
            "control": verdict.control.model_copy(update={"outcome": "same"}),
        }
    )
    for n_tried, answer in [(1, "No."), (0, "Not tested.")]:
        tried = plain.model_copy(update={"n_ranked_with_steps": n_tried})
        assert conclude(tried, reader).answers[-1].startswith(f"{HELPED} {answer}")


def test_a_warning_on_the_data_is_among_the_last_lines(tmp_path):
    X, y = bits(n_columns=5)
    X[2:, 0] = y[2:]
    X[:2, 0] = 1 - y[:2]
    first, *_ = ending(fill(tmp_path, small_job(data=(X, y))).folder)
    assert first.startswith("Warning: The outcome can be told almost perfectly")


def test_it_is_no_longer_for_many_datasets(selected):
    one = conclude(selected.verdicts()[0], Reader(selected.folder))
    many = [one._replace(verdict=one.verdict.model_copy(update={"dataset": f"d{at}"})) for at in range(30)]
    warning, *answers = in_short([each._replace(warnings=["It leaks."]) for each in many])
    assert "d0, d1, d2, d3, d4 and 25 more" in warning
    assert len(answers) == 3 and answers[-1] == f"{HELPED} Yes for 30 of 30."
