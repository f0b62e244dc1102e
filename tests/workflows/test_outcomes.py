"""Several outcomes from one table."""

import numpy as np
import pandas as pd
import pytest

from binfeat_dask import InputError, Job
from binfeat_dask.data import groups, sources
from binfeat_dask.experiment.plan import plan_job
from tests.support import bits, command

GRID = {"extractors": "none", "oversamplers": "none", "classifiers": "naive_bayes", "folds": 3}


@pytest.fixture
def panel(tmp_path):
    X, y = bits()
    table = pd.DataFrame(X).add_prefix("g")
    table["amp_sr"] = np.where(y, "R", "S")
    table["cip_sr"] = np.where(table.index % 10 == 0, None, np.where(X[:, 5] | X[:, 6], "R", "S"))
    table["col_sr"] = np.where(table.index < 3, "R", "S")
    table.loc[[1, 2], "cip_sr"] = "I"
    table.to_csv(tmp_path / "panel.csv", index=False)
    return table


def plans(tmp_path, **options):
    return {plan.name: plan for plan in plan_job(Job.from_source(tmp_path / "panel.csv", **GRID | options))}


@pytest.mark.parametrize("target", ["*_sr", "amp_sr, cip_sr,col_sr", ["amp_sr", "c*"], "amp_sr..col_sr"])
def test_no_outcome_is_a_feature_of_another_even_if_skipped_or_kept(panel, tmp_path, target):
    found = plans(tmp_path, target=target, keep=["*"], relabel={"I": "R"})
    assert list(found) == ["amp_sr", "cip_sr"]
    for name, plan in found.items():
        assert plan.dataset.columns == tuple(f"g{at}" for at in range(8))
        assert plan.dataset.y.tolist() == (panel[name].dropna() == "S").tolist()


def test_an_outcome_has_the_data_and_folds_of_its_own_run(panel, tmp_path):
    among = plans(tmp_path, target="*_sr", positive="R")["cip_sr"]
    (alone,) = plans(tmp_path, target="cip_sr", positive="R", drop=["amp_sr", "col_sr"]).values()
    assert among.dataset.content_hash == alone.dataset.content_hash
    assert (among.folds == alone.folds).all()


def test_a_test_on_a_pattern_is_put_to_each_column(panel, tmp_path):
    found = plans(tmp_path, target="*_sr = R")
    assert {name: plan.dataset.y.sum() for name, plan in found.items()} == {
        f"{name} = R": (panel[name] == "R").sum() for name in ("amp_sr", "cip_sr")
    }


def test_a_column_whose_name_looks_like_a_list_is_one_target(panel, tmp_path):
    panel.rename(columns={"amp_sr": "died, day 30?"}).to_csv(tmp_path / "panel.csv", index=False)
    for target in ("died, day 30?", "died, day 30? = R"):
        assert list(plans(tmp_path, target=target)) == ["panel"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "amp_sr,cop_sr"}, "'cop_sr' matches no column"),
        ({"target": "col*"}, "no outcome can be run.*3 rows of class 'R'"),
        ({"target": "*_sr", "relabel": {"X": "R"}}, "no outcome has the value 'X'"),
        ({"target": "*_sr", "baseline": ["cip_sr"]}, "--baseline includes the target"),
        ({"target": "amp_sr", "outcomes": ["cop_sr"]}, "--outcomes 'cop_sr' matches no column"),
        ({"target": "g0,g1", "one_hot": True}, "several in"),
    ],
)
def test_mistakes_are_refused(panel, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        plans(tmp_path, **options)


def test_files_are_read_and_lineages_derived_once(tmp_path, monkeypatch):
    random, ids = np.random.default_rng(0), [f"s{at}" for at in range(80)]
    genes = np.repeat(random.random((8, 300)) < 0.4, 10, axis=0) ^ (random.random((80, 300)) < 0.01)
    pd.DataFrame(genes.astype(int), ids).add_prefix("g").T.to_csv(tmp_path / "g.Rtab", sep="\t")
    labels = pd.DataFrame(random.choice(["R", "S", ""], (80, 3)), pd.Index(ids, name="id"), list("abc"))
    labels.to_csv(tmp_path / "labels.csv")
    calls = []
    for module, name in ((sources, "read_table"), (groups, "derive_lineages")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real: calls.append(real) or real(*given))
    found = plan_job(Job.from_source(tmp_path / "g.Rtab", labels=tmp_path / "labels.csv", target="*", **GRID))
    assert [call.__name__ for call in calls] == ["read_table", "read_table", "derive_lineages"]
    assert [plan.name for plan in found] == ["a", "b", "c"]
    for data in (plan.dataset for plan in found):
        assert data.groups == tuple(f"lineage {int(sample[1:]) // 10 + 1}" for sample in data.ids)


def test_one_hot_columns_are_one_target(panel, tmp_path):
    hosts = np.resize(["cow", "pig", "hen", None], len(panel))
    table = panel.filter(like="g").join(pd.get_dummies(hosts, prefix="Host", dtype=int))
    table.to_csv(tmp_path / "panel.csv", index=False)
    data = plans(tmp_path, target="Host_*", one_hot=True)["panel"].dataset
    assert [data.classes[code] for code in data.y] == [f"Host_{host}" for host in hosts if host]
    assert len(data.columns) == 8


def test_the_summary_ends_with_each_outcome_and_each_can_predict(panel, stored, tmp_path):
    results = stored(Job.from_source(tmp_path / "panel.csv", target="*_sr", positive="R", **GRID))
    lines = results.outcomes().set_index("dataset")
    assert lines["cases"].tolist()[:2] == [(panel[name] == "R").sum() for name in ("amp_sr", "cip_sr")]
    assert lines.loc["col_sr", "note"].startswith("Skipped: it has 87 rows of class 'not R' and 3 rows")
    ending = command("summary", results.folder).stdout.splitlines()[-3:]
    assert [line.split()[0] for line in ending] == ["amp_sr", "cip_sr", "col_sr"]
    assert results.pipeline(dataset="cip_sr").predict(panel.filter(like="g")).shape == (90,)


def test_labels_from_python_may_be_a_table(stored):
    X, y = bits()
    results = stored(Job.from_arrays(X[:, :6], pd.DataFrame({"a": y == 1, "b": X[:, 7]}), **GRID))
    assert results.pipeline(dataset="a").classes_.tolist() == [False, True]
    assert results.pipeline(dataset="b").n_features_in_ == 6
