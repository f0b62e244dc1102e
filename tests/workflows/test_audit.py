from types import SimpleNamespace

import numpy as np
import pytest

from binfeat_dask import InputError, Job, Results, audit
from binfeat_dask.engine.executor import Executor
from binfeat_dask.experiment import audit_size
from binfeat_dask.experiment.audit_size import AuditSize, needed_size
from binfeat_dask.experiment.leaks import audit_trials
from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.store.reader import Reader
from tests.support import bits, command, small_job


def scores(job, client, metric, shuffles=2):
    table = audit(job, client, shuffles=shuffles, quiet=True)
    return table.set_index(["labels", "protocol"])[[metric, f"{metric}_added"]]


def test_on_noise_oversampling_first_scores_far_above_the_right_way(client, tmp_path):
    noise = bits(400, 20, minority=0.15, signal=0)
    job = small_job(
        data=noise, oversamplers="smote", classifiers="rf(n_estimators=30)", folds=5, out=tmp_path
    )
    auc = scores(job, client, "roc_auc")
    for labels in ("true", "shuffled"):
        right, leaky = auc.loc[labels, "right"], auc.loc[labels, "oversample_before_split"]
        assert right["roc_auc"] == pytest.approx(0.5, abs=0.08)
        assert leaky["roc_auc"] > 0.9
        assert leaky["roc_auc_added"] == pytest.approx(leaky["roc_auc"] - right["roc_auc"])
        assert auc.loc[(labels, "bootstrap_before_split"), "roc_auc"] > 0.75


def test_on_wide_noise_selecting_first_finds_what_is_not_there(client, tmp_path):
    job = small_job(
        data=bits(100, 1500, signal=0), extractors="chi2(k=15)", classifiers="logistic", out=tmp_path
    )
    auc = scores(job, client, "roc_auc")["roc_auc"]["shuffled"]
    assert auc["right"] < 0.65 < 0.85 < auc["select_before_split"]


def test_ignoring_groups_scores_the_recognising_of_relatives(client, tmp_path):
    random, lineage = np.random.default_rng(0), np.arange(240) % 24
    X = (random.random((24, 40)) < 0.5)[lineage] ^ (random.random((240, 40)) < 0.03)
    auc = scores(small_job(data=(X, lineage < 8), groups=lineage, out=tmp_path), client, "roc_auc")["roc_auc"]
    assert auc["true", "right"] < 0.75 < 0.95 < auc["true", "ignore_groups"]
    assert auc["shuffled", "ignore_groups"] == pytest.approx(0.5, abs=0.1)


def test_the_right_protocol_is_the_run_and_leaky_scores_reach_no_summary_or_model(client, stored):
    results = stored(job := small_job(extractors="pca", oversamplers="smote"))
    before = results.summary()
    assert scores(job, client, "accuracy", 1).loc[("true", "right"), "accuracy"] == before["accuracy"][0]
    assert results.summary().equals(before)
    assert len(results.cells) == 3
    for arguments in (["summary"], ["predict", __file__]):
        done = command(arguments[0], results.folder / "audit", *arguments[1:])
        assert done.returncode == 2
        assert "leaky" in done.stderr
    with pytest.raises(InputError, match="leaky"):
        Results(results.folder / "audit")
    with pytest.raises(InputError, match="another purpose"):
        stored(job, "store/audit")


def test_the_command_audits_each_mistake_when_no_method_is_named(client, tmp_path):
    options = ["--folds", 2, "--shuffles", 1, "--out", tmp_path, "--scheduler", client.scheduler.address]
    done = command("audit", "spect", *options)
    assert done.returncode == 0, done.stderr
    for mistake in ("select", "extract", "oversample", "bootstrap"):
        assert f"{mistake}_before_split" in done.stdout
    assert not Job.from_source("spect", out=tmp_path).store_folder.joinpath("cells").exists()


def test_a_draw_that_cannot_be_split_is_left_out_and_the_rest_stay():
    (plan,) = plan_job(small_job(data=bits(40, minority=0.05), groups=np.arange(40) % 4, folds=2))
    said = []
    trials = list(audit_trials(plan, AuditSize(2, 8), Executor().results, said.append))
    assert said
    assert len(trials) + len(said) == 9 * 3
    assert (trials[0].protocol, trials[0].is_shuffled) == ("right", False)


@pytest.mark.parametrize(
    ("n_rows", "n_cases", "group_size", "size"),
    [
        (3000, 1500, 1, (10, 3)),
        (10_000, 2000, 1, (3, 1)),
        (10_000, 1000, 1, (5, 1)),
        (10_000, 300, 1, (10, 2)),
        (10_000, 100, 1, (10, 3)),
        (10_000, 2000, 100, (10, 3)),
    ],
)
def test_an_audit_is_as_large_as_the_rows_and_the_rare_class_need(n_rows, n_cases, group_size, size):
    (plan,) = plan_job(small_job(folds=10))
    rows = np.arange(n_rows)
    plan.dataset = SimpleNamespace(y=(rows < n_cases).astype(int), group_codes=rows // group_size)
    assert needed_size(plan) == size


def test_a_large_table_is_audited_on_the_first_folds_of_its_run_unless_folds_are_named(
    client, tmp_path, monkeypatch
):
    monkeypatch.setattr(audit_size, "_ENOUGH_ROWS", 40)
    monkeypatch.setattr(audit_size, "_ENOUGH_OF_A_CLASS", 5)
    options = {"data": bits(200), "groups": "none", "classifiers": "naive_bayes"}
    for folds, n_run in ((None, 2), (4, 4)):
        audit(small_job(**options, folds=folds, out=tmp_path / str(folds)), client, quiet=True)
        cells = Reader(tmp_path / str(folds) / "audit").query("SELECT tp + fp + fn + tn AS n FROM cells")
        # True labels and one shuffle, the right way and with a bootstrap.
        assert cells["n"].to_pylist() == [200 // (folds or 10)] * 4 * n_run


def test_on_some_folds_selecting_first_is_tested_on_the_same_rows_as_the_right_way():
    X, y = np.random.default_rng(0).random((200, 3)), np.arange(200) % 4 == 0
    (plan,) = plan_job(small_job(data=(X, y), extractors="correlation(k=3)", folds=10))
    tested = {}
    for trial in audit_trials(plan, AuditSize(3, 1), Executor().results, print):
        sums = np.asarray(trial.plan.dataset.X).sum(axis=1)
        tested[trial.is_shuffled, trial.protocol] = [np.sort(sums[split.test]) for split in trial.plan.splits]
    for is_shuffled in (False, True):
        assert len(tested[is_shuffled, "right"]) == 3
        np.testing.assert_allclose(tested[is_shuffled, "select_before_split"], tested[is_shuffled, "right"])
