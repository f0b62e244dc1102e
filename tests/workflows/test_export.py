"""Handing a model over: as a file, or as a folder with its data and store."""

import io
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import binfeat_dask
from binfeat_dask import InputError, Job, Results, load_model
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.metrics.probabilities import logit
from binfeat_dask.model import explanation
from binfeat_dask.store.moving import relocated
from tests.analysis.stores import fill
from tests.model.test_file import parts_of
from tests.support import command, mixed, small_job

LOGISTIC, FOREST = "none+none+logistic", "none+none+rf(n_estimators=20)"
GRID = {"extractors": "none", "oversamplers": "none", "folds": 2, "target": "y", "ensemble": True}
CLASSIFIERS = "kernel_logistic(kernel=rbf),logistic,rf(n_estimators=20),c45"


def ward(n_rows=120, seed=0):
    """With a patient named in an id, in a stray level, in a lone comment and in a test on the rows."""
    table = mixed(n_rows, seed)
    table.loc[3, "site"], table.loc[5, "age"] = "Moved with Mrs Quill", 101.37
    ids = [f"MRN{seed}{row:05}" for row in range(n_rows)]
    return table.assign(id=ids, comment=pd.Series({7: "ring Mr Zeller"}))


def job_in(folder, classifiers=CLASSIFIERS, **options):
    where = ["id != MRN000119"]
    return Job.from_source(folder / "data/ward.csv", classifiers=classifiers, where=where, **GRID | options)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("project") / "study").joinpath("data").mkdir(parents=True)
    ward().to_csv(folder / "data/ward.csv", index=False)
    ward(20, seed=1).replace("Moved with Mrs Quill", "Moved with Mrs Quill ").to_csv(
        folder / "new.csv", index=False
    )
    fill(folder / "results/ward", job_in(folder)).store_summary()
    return folder


@pytest.fixture(scope="module")
def files(project):
    """Each model's file, and the model as it was written."""
    paths = {name: project.parent / f"{at}.binfeat" for at, name in enumerate([LOGISTIC, FOREST, "ensemble"])}
    return {name: (path, exported(project, path, name, cutoff=0.6)) for name, path in paths.items()}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A folder with data, labels and a store of one pipeline."""
    (folder := tmp_path_factory.mktemp("plain") / "study").joinpath("data").mkdir(parents=True)
    (table := ward()).drop(columns="y").to_csv(folder / "data/ward.csv", index=False)
    table[["id", "y"]].to_csv(folder / "labels.csv", index=False)
    mixed(9, seed=1).assign(comment="", id=range(9)).to_csv(folder / "new.csv", index=False)
    fill(folder / "results/ward", job_in(folder, "logistic", labels=folder / "labels.csv")).store_summary()
    return folder


def scored(model, new, *options):
    done = command("predict", model, new, "--format", "csv", *options)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout)), done.stderr


def exported(project, out, *options, **settings):
    return binfeat_dask.export(Results(project / "results/ward"), out, *options, quiet=True, **settings)


def test_the_ensemble_gives_the_fitted_estimators_risks_with_its_store_and_data_gone(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    new, out = pd.read_csv(copy / "new.csv"), tmp_path / "ward.binfeat"
    estimator = Results(copy / "results/ward").pipeline("ensemble")
    options = ["--pipeline", "ensemble", "--with-rows"]
    assert "may hold training rows" in command("export", copy / "results/ward", "--out", out, *options).stdout
    shutil.rmtree(copy)
    model = load_model(out)
    assert model.holds_rows and model.classes_.tolist() == estimator.classes_.tolist()
    np.testing.assert_allclose(model.predict_proba(new), estimator.predict_proba(new), rtol=1e-9)
    np.testing.assert_array_equal(model.predict(new), estimator.predict(new))


def test_a_new_process_scores_an_ensemble_alike_and_imports_no_heavy_library(project, files, tmp_path):
    (path, model), new = files["ensemble"], project / "new.csv"
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'dask', 'numba', 'scipy', 'duckdb']))"
    script = f"{blocked}; from binfeat_dask.cli.app import main; main()"
    arguments = [sys.executable, "-c", script, "predict", path, new, "--format", "csv"]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True, cwd=tmp_path).stdout
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(printed))["risk"], model.predict_proba(pd.read_csv(new))[:, 0]
    )


def rows_found(path, table):
    """The training rows whose two measurements lie in one row or column of an array, raw or standardised."""
    pairs = table[["age", "pulse"]].fillna(table[["age", "pulse"]].median())
    forms = (pairs.to_numpy(), ((pairs - pairs.mean()) / pairs.std(ddof=0)).to_numpy())
    arrays = [np.load(io.BytesIO(part)) for name, part in parts_of(path).items() if name.endswith(".npy")]
    found = set()
    for lines in (lines for array in arrays if array.ndim == 2 for lines in (array, array.T)):
        for form in forms:
            is_there = np.isclose(lines[None, :, :, None], form[:, None, None, :], rtol=0, atol=1e-9)
            found.update(np.flatnonzero(is_there.any(axis=2).all(axis=2).any(axis=1)))
    return found


def test_the_file_holds_no_training_row_no_id_and_no_patients_words(project, files, tmp_path):
    (out, model), table = files["ensemble"], ward()[:119]
    content = b"".join(parts_of(out).values()).lower()
    for private in ("mrn0", "quill", "zeller", "101.37", str(project).lower()):
        assert private.encode() not in content
    assert len(model.members) > 1 and {"site", "comment", "age"} <= {*model.columns}
    # A kernel model's arrays have an item for each training row.
    sizes = {
        size
        for name, part in parts_of(out).items()
        if ".npy" in name
        for size in np.load(io.BytesIO(part)).shape
    }
    assert (
        not rows_found(out, table) and not model.holds_rows and 0 not in {size % 119 for size in sizes - {0}}
    )
    assert "ensemble keeps training rows, which could reveal patients, this is the best model" in str(model)
    # The same search does find them where they are.
    results, out = fill(tmp_path / "knn", job_in(project, "knn")), tmp_path / "knn.binfeat"
    results.store_summary()
    with pytest.raises(InputError, match=r"as does every other.*--with-rows"):
        binfeat_dask.export(results, out)
    with pytest.raises(InputError, match=r"whoever has the file could read.*--with-rows"):
        binfeat_dask.export(results, out, "none+none+knn")
    binfeat_dask.export(results, out, with_rows=True, quiet=True)
    assert len(rows_found(out, table)) == 119 and b"Quill" in parts_of(out)["model.json"]


@pytest.mark.slow
def test_the_best_model_with_no_rows_is_that_of_a_store_that_never_ran_the_others(project, files, tmp_path):
    _, model = files["ensemble"]
    plain = fill(tmp_path / "plain", job_in(project, CLASSIFIERS.partition(",")[2]))
    ours, theirs = (binfeat_dask.predict(one, project / "new.csv", quiet=True).rows for one in (model, plain))
    np.testing.assert_allclose(ours["risk"], theirs["risk"], rtol=1e-9)
    assert f"{plain.verdicts()[0].score:.3f} against" in str(model)


def test_the_warning_about_telling_gaps_survives_the_change_of_model(run, tmp_path):
    table = mixed(80)
    table.loc[(table["y"] == "died") & (table.index % 8 == 0), "pulse"] = np.nan
    grid = GRID | {"classifiers": "kernel_logistic,elastic_net"}
    model = binfeat_dask.export(
        run(Job.from_frame(table, **grid)), tmp_path / "m.binfeat", "ensemble", quiet=True
    )
    assert "keeps training rows" in str(model) and "In pulse, values are missing more often" in " ".join(
        model.notes
    )


@pytest.mark.parametrize("outcome", [{"target": "y=died"}, {"target": "y=1"}, {"positive": "died"}], ids=str)
def test_the_outcomes_other_values_are_not_in_the_file_and_are_still_known(stored, tmp_path, outcome):
    labels = {1: "died", 2: "lived", 3: "home with Mrs Zeller"}
    words = mixed(60)[["age", "pulse", "y"]]
    words.loc[words.index[words["y"] == "lived"][0], "y"] = labels[3]
    codes = words.assign(y=words["y"].map({word: code for code, word in labels.items()}))
    pyreadstat.write_sav(codes, data := tmp_path / "a.sav", variable_value_labels={"y": labels})
    results = stored(Job.from_source(data, classifiers="logistic", **GRID | outcome))
    model = binfeat_dask.export(results, out := tmp_path / "m.binfeat", LOGISTIC, quiet=True)
    assert b"Zeller" not in b"".join(parts_of(out).values())
    for new in (words, codes):
        assert model.read(DataSpec(target="y"), new).y.tolist() == (words["y"] == "died").tolist()
    with pytest.raises(InputError, match=r"holds 'dead', .*'died'.* among others"):
        model.read(DataSpec(target="y"), words.assign(y=["died", "dead"] * 30))


def test_a_model_that_reads_ids_is_refused(stored, tmp_path):
    grid = GRID | {"classifiers": "logistic", "keep": ["id"]}
    with pytest.raises(InputError, match=r"reads 'id', whose values identify rows"):
        binfeat_dask.export(stored(Job.from_frame(ward(40), **grid)), tmp_path / "ward.binfeat")


def test_only_the_columns_that_it_reads_are_asked_for(stored, tmp_path):
    results = stored(Job.from_frame(mixed(), **GRID | {"extractors": "chi2(k=2)", "classifiers": "logistic"}))
    results.store_summary()
    out = tmp_path / "m.binfeat"
    assert binfeat_dask.export(results, out, quiet=True).columns == ["age", "ward"]
    (new := mixed(9, seed=1)).assign(pulse="unreadable").to_csv(tmp_path / "all.csv", index=False)
    new[["ward", "age"]].to_csv(tmp_path / "two.csv", index=False)
    new[["ward", "pulse"]].to_csv(tmp_path / "one.csv", index=False)
    for model in (out, results.folder):
        pd.testing.assert_frame_equal(*(scored(model, tmp_path / f"{n}.csv")[0] for n in ("all", "two")))
        assert (
            "lacks 1 of the model's 2 columns: 'age'"
            in command("predict", model, tmp_path / "one.csv").stderr
        )
    listed = json.loads(command("inspect", out, "--format", "json").stdout)
    assert [(row["column"], row["kind"]) for row in listed] == [("age", "number"), ("ward", "category")]


def test_a_files_cut_off_is_the_one_exported_until_another_is_given(project, files):
    out, _ = files[LOGISTIC]
    for options, cutoff in (([], 0.6), (["--cutoff", "0.1"], 0.1), (["--cutoff", "prevalence"], 30 / 119)):
        rows, said = scored(out, project / "new.csv", *options)
        assert (rows["predicted"] == "died").tolist() == (rows["risk"] >= cutoff).tolist()
        assert f"at or above the cut-off of {cutoff:.3g} (" in said
    for option in (["--min-sensitivity", "0.9"], ["--pipeline", FOREST]):
        assert "to binfeat export" in command("predict", out, project / "new.csv", *option).stderr


def test_a_plug_in_is_refused_with_the_way_out_but_still_predicts_and_explains(stored, tmp_path):
    (results := stored(small_job(classifiers="tests.plugins.Probe", folds=2))).store_summary()
    with pytest.raises(InputError, match=r"cannot be saved without its code.*hand over the store"):
        binfeat_dask.export(results, tmp_path / "m.binfeat")
    (tmp_path / "new.csv").write_text("1,1,1,0,0,0,0,0\n")
    rows, _ = scored(results.folder, tmp_path / "new.csv", "--no-header", "--explain")
    assert "1 = 1 (+" in rows["raised_by"][0]
    assert not [*tmp_path.rglob("*.binfeat*")]


def test_export_replaces_a_model_and_nothing_else(plain, files, tmp_path):
    data = (plain / "labels.csv").read_bytes()
    with pytest.raises(InputError, match="exists and is not a model"):
        exported(plain, plain / "labels.csv")
    assert (plain / "labels.csv").read_bytes() == data
    exported(plain, out := shutil.copy(files[FOREST][0], tmp_path))
    assert load_model(out).card.name == LOGISTIC


def test_a_copied_folder_fits_once_on_its_own_data_and_is_stale_when_that_changes(plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "copy")
    store, new, data = folder / "results/ward", folder / "new.csv", folder / "data/ward.csv"
    (first, said), (again, said_again) = (scored(store, new) for _ in range(2))
    assert "Refitted" in said and "and kept" in said_again and first.equals(again)
    (kept,) = (store / "models").iterdir()
    kept.write_bytes(kept.read_bytes()[:-40])
    assert scored(store, new)[0].equals(first)
    ward().drop(columns="y").assign(pulse=60).to_csv(data, index=False)
    assert f"{data} has changed" in command("predict", store, new).stderr


def test_a_kept_model_serves_with_the_data_gone_and_follows_the_stores_cut_off(stored, tmp_path):
    mixed().to_csv(data := tmp_path / "ward.csv", index=False)
    mixed(30, seed=1).to_csv(new := tmp_path / "new.csv", index=False)
    first, _ = scored(stored(Job.from_source(data, classifiers="logistic", **GRID)).folder, new)
    store = stored(Job.from_source(data, classifiers="logistic", cutoff=0.5, **GRID)).folder
    data.unlink()
    rows, said = scored(store, new)
    assert "and kept" in said and rows["risk"].equals(first["risk"])
    assert (rows["predicted"] == "died").equals(first["risk"] >= 0.5) and not rows.equals(first)


def test_a_kept_model_gives_way_when_the_store_grows(plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "copy")
    store, new = folder / "results/ward", folder / "new.csv"
    before, _ = scored(store, new)
    fill(store, job_in(folder, "elastic_net", labels=folder / "labels.csv")).store_summary()
    after, said = scored(store, new)
    assert "Refitted ensemble" in said and not after.equals(before)
    np.testing.assert_allclose(after["risk"], Results(store).pipeline().predict_proba(pd.read_csv(new))[:, 0])


@pytest.mark.parametrize(
    ("recorded", "store_then"),
    [
        ("/home/a/study/data/ward.csv", "/home/a/study/results/ward"),
        ("/home/a/study/jobs/../data/ward.csv", None),
        (r"C:\Users\a\study\data\ward.csv", r"C:\Users\a\study\results\ward"),
    ],
)
def test_data_is_found_from_another_system_and_by_a_store_that_did_not_record_its_place(
    plain, recorded, store_then
):
    assert relocated(recorded, store_then, plain / "results/ward") == str(plain / "data/ward.csv")


def explained(model, table):
    typical = {"age": ward()[:119]["age"].median(), "pulse": ward()[:119]["pulse"].median()}
    typical |= {name: ward()[:119][name].mode()[0] for name in ("smoker", "ward", "site")} | {"comment": None}
    return model.explain(table), model.predict_proba(pd.DataFrame([typical]))[0, 0], typical


def test_a_linear_models_effects_are_its_coefficients_times_the_distance_from_the_median(project, files):
    (path, model), new = files[LOGISTIC], ward(20, seed=1)
    effects, _, typical = explained(model, new)
    fitted = Results(project / "results/ward").pipeline(LOGISTIC)
    spread = ward()[:119]["age"].fillna(typical["age"]).std(ddof=0)
    # The estimator's second class is `lived`.
    a_year = -fitted.model_.classifier.coef_[0, 0] / spread * fitted.risk_model_.slopes[0]
    np.testing.assert_allclose(effects["age"], a_year * (new["age"] - typical["age"]).fillna(0), atol=1e-12)
    rows, said = scored(path, project / "new.csv", "--explain")
    assert rows["raised_by"][5].startswith(f"age = 101.37 ({effects['age'][5]:+.2f})") and "exact" in said


def test_a_plug_in_with_an_equation_for_each_class_is_explained_by_their_difference(files):
    model, new = files[LOGISTIC][1], ward(20, seed=1)[8:]
    *preparing, linear, link = model.members[0].stages
    both = replace(linear, weights=linear.weights * [[3], [4]], intercepts=linear.intercepts * [3, 4])
    same = replace(model, members=(replace(model.members[0], stages=(*preparing, both, link)),))
    np.testing.assert_allclose(same.predict_proba(new), model.predict_proba(new))
    np.testing.assert_allclose(same.explain(new), model.explain(new), atol=1e-12)


@pytest.mark.parametrize("pipeline", [FOREST, "ensemble"])
def test_other_effects_add_up_to_the_risk_and_are_the_shapley_values(files, pipeline, monkeypatch):
    model, new = files[pipeline][1], ward(20, seed=1)[8:]
    effects, start, typical = explained(model, new)
    np.testing.assert_allclose(effects.sum(axis=1), logit(model.predict_proba(new)[:, 0]) - logit(start))
    np.testing.assert_array_equal(model.explain(new[2:3]), effects[2:3])
    row, names = new.iloc[0], [name for name in model.columns if name != "comment"]
    orders = [*permutations(names)]
    steps = [typical | dict(row[[*order[:n]]]) for order in orders for n in range(len(names) + 1)]
    gains = np.diff(logit(model.predict_proba(pd.DataFrame(steps))[:, 0]).reshape(len(orders), -1))
    exact = pd.Series(gains.ravel()).groupby(np.ravel(orders)).mean()
    np.testing.assert_allclose(effects.iloc[0][exact.index], exact, atol=1e-12)
    # As for rows that differ in many columns: given enough orders, a sample of them comes to the same.
    monkeypatch.setattr(explanation, "_MOST_IN_ALL_ORDERS", 0)
    np.testing.assert_allclose(model.explain(new).sum(axis=1), effects.sum(axis=1))
    if pipeline == FOREST:
        monkeypatch.setattr(explanation, "_STEPS", 2000)
        monkeypatch.setattr(explanation, "_MOST_ERROR", 0)
        np.testing.assert_allclose(model.explain(new[:1]), effects[:1], atol=0.03 * exact.abs().max())
