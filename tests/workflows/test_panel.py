"""The panel, and every model that is printed, against the same sums done by hand."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, softmax

import binfeat_dask
from binfeat_dask import InputError, Job, Results
from binfeat_dask.analysis.panel_choice import PanelChoice
from binfeat_dask.store.reader import Reader
from tests.analysis.stores import copy_of, fill
from tests.support import command, mixed

EXACT = "logistic(C=inf, tol=1e-12)"
CLASSIFIERS = ["logistic", EXACT, "elastic_net", "kernel_logistic(kernel=linear)", "svm(kernel=linear)"]


def ward(n_rows, seed):
    table = mixed(n_rows, seed)
    # Otherwise only the dead are in intensive care, and no unpenalised fit exists.
    table.loc[1::16, "ward"] = "icu"
    return table.assign(months=(12 * table["age"]).round(), smoker=table["smoker"].map({0: "no", 1: "yes"}))


@pytest.fixture(scope="module")
def results(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("panel")
    ward(240, 0).to_csv(folder / "ward.csv", index=False)
    ward(200, 1).to_csv(folder / "held.csv", index=False)
    new = ward(40, 2).drop(columns="y")
    new.loc[0, "ward"] = "annex"
    new.to_csv(folder / "new.csv", index=False)
    data = {
        "target": "y",
        "drop": ["months"],
        "keep": ["age"],
        "holdout": str(folder / "held.csv"),
        "folds": 3,
    }
    for extractors, oversamplers, classifiers in (
        ("none", "none", [*CLASSIFIERS, "points(k=5)", "c45", "knn"]),
        ("chi2(k=3)>pca,chi2(k=2)", "smote", "logistic,knn,c45,points(k=3)"),
    ):
        axes = {"extractors": extractors, "oversamplers": oversamplers, "classifiers": classifiers}
        job = Job.from_source(folder / "ward.csv", **data, **axes)
        results = fill(folder / "store", job)
    results.store_summary()
    results.before = results.summary()
    results.panel = binfeat_dask.panel(results, client, quiet=True)
    return results


def new_rows(results):
    return pd.read_csv(results.folder.parent / "new.csv")


def predicted(results, name):
    return binfeat_dask.predict(results, results.folder.parent / "new.csv", name, quiet=True).rows["risk"]


def printed(results, name):
    done = command("summary", results.folder, "--layout", "equation", "--pipeline", name, "--format", "csv")
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), dtype={"value": str, "gap_filled_with": str})


def by_hand(table, rows, worth="coefficient"):
    """As the directions under the table say."""
    score = np.full(len(rows), table.loc[table["term"] == "intercept", worth].sum(), float)
    for column, own in table.dropna(subset="column").groupby("column"):
        kind = float if pd.api.types.is_numeric_dtype(rows[column]) else str
        values = rows[column].fillna(kind(own["gap_filled_with"].iloc[0]))
        if len(curve := own[own["term"] == "curve at"]):
            score += np.interp(values, curve["value"].astype(float), curve[worth])
        for term, value, weight in own.loc[own["term"] != "curve at", ["term", "value", worth]].to_numpy():
            match term:
                case "per unit":
                    score += weight * values
                case "is":
                    score += weight * (values == kind(value))
                case "is any other level":
                    score += weight * ~values.isin(own["value"])
                case "is missing":
                    score += weight * rows[column].isna()
                case _:
                    score += weight * (
                        (values > float(value)) == {"is above": True, "is at most": False}[term]
                    )
    return np.asarray(score)


def recalibrated(table, p):
    line = table.set_index("term")["coefficient"].filter(like="recalibration")
    margin = line.get("recalibration margin")
    odds = p if margin is None else np.log((p + margin) / (1 - p + margin))
    return expit(line["recalibration intercept"] + line["recalibration slope"] * odds)


@pytest.mark.parametrize(
    "name", ["panel", "chi2(k=3)>pca+smote+logistic", *(f"none+none+{one}" for one in CLASSIFIERS[2:])]
)
def test_a_printed_equation_gives_the_risks_of_predict(results, name):
    table = printed(results, name)
    score = by_hand(table, new_rows(results))
    risks = recalibrated(table, score if "svm" in name else expit(score))
    assert np.ptp(risks) > 0.3
    assert risks == pytest.approx(predicted(results, name), abs=1e-8)


@pytest.mark.parametrize("name", ["none+none+points(k=5)", "chi2(k=2)+smote+points(k=3)"])
def test_a_printed_card_gives_the_risks_of_predict(results, name):
    table = printed(results, name)
    items, risks = (
        table[table["term"] != "total"],
        table[table["term"] == "total"].set_index("points")["risk"],
    )
    assert risks[by_hand(items, new_rows(results), "points")].to_numpy() == pytest.approx(
        predicted(results, name)
    )
    assert 2 <= len(items) <= int(name[-2]) and items["points"].abs().between(1, 5).all()
    assert set(items.loc[items["column"] == "age", "value"]) <= set(map(str, range(40, 90)))


@pytest.mark.parametrize("name", ["none+none+c45", "chi2(k=2)+smote+c45"])
def test_a_printed_tree_gives_the_risks_of_predict(results, name):
    rows, reached, risks = new_rows(results)[1:], {-1: True}, 0
    for line in printed(results, name).itertuples():
        depth, (column, *term, value) = line.branch.count("|"), line.branch.lstrip("| ").split()
        kind = float if column in ("age", "pulse") else str
        values = rows[column].fillna(kind(line.gap_filled_with))
        test = {"is": values.eq, "is not": values.ne, "is above": values.gt, "is at most": values.le}
        reached[depth] = reached[depth - 1] & test[" ".join(term)](kind(value))
        risks = risks + reached[depth] * np.nan_to_num(line.risk)
    assert risks.nunique() > 1
    assert risks.to_numpy() == pytest.approx(predicted(results, name)[1:])


def reference_fit(table, rows, **options):
    """statsmodels' coefficients and intervals, in the order of the table's terms."""
    fillings = table.dropna(subset="column").groupby("column")["gap_filled_with"].first()
    rows = rows.fillna({name: float(v) if name in ("age", "pulse") else v for name, v in fillings.items()})
    fillings = fillings.replace("yes", "no")
    written = {n: n if n in ("age", "pulse") else f"C({n}, Treatment({v!r}))" for n, v in fillings.items()}
    fit = smf.logit("died ~ " + " + ".join(written.values()), rows.assign(died=1 * (rows["y"] == "died")))
    fit, terms = fit.fit(disp=False, **options), table.dropna(subset="low")
    names = [written[t.column] + f"[T.{t.value}]" * (t.term == "is") for t in terms.itertuples()]
    assert len(names) == len(fit.params) - 1
    return terms, fit, names


def test_unpenalised_coefficients_and_intervals_are_those_of_statsmodels(results):
    table = printed(results, f"none+none+{EXACT}")
    terms, fit, names = reference_fit(table, pd.read_csv(results.folder.parent / "ward.csv"))
    assert [table["coefficient"][0], *terms["coefficient"]] == pytest.approx(
        fit.params[["Intercept", *names]].tolist(), abs=1e-5
    )
    assert terms["unpenalised_odds_ratio"].to_numpy() == pytest.approx(np.exp(fit.params[names]))
    assert terms[["low", "high"]].to_numpy() == pytest.approx(np.exp(fit.conf_int().loc[names]).to_numpy())


def test_after_selection_intervals_come_from_the_held_out_rows_alone(results):
    terms, fit, names = reference_fit(
        printed(results, "panel"), pd.read_csv(results.folder.parent / "held.csv")
    )
    assert terms[["low", "high"]].to_numpy() == pytest.approx(np.exp(fit.conf_int().loc[names]).to_numpy())
    assert "On the 200 held-out rows, forward(k=2)" in " ".join(results.panel.sentences)


def test_the_panel_is_the_two_true_columns_and_leaves_the_winner_alone(results):
    panel = results.panel
    assert panel.size == 2 and set(panel.columns["column"]) == {"age", "ward"}
    assert panel.columns["chosen"].tolist() == [3, 3] and panel.sizes["size"].tolist() == [1, 2, 3, 5]
    assert (panel.sizes["loss_bound"] > panel.sizes["loss"]).all() and panel.sizes["loss"][0] > 0.02
    assert panel.is_enough == (panel.sizes["loss_bound"][1] < 0.02)
    cells = pd.read_parquet(results.folder / "panel/cells")
    assert panel.sizes["roc_auc"].tolist() == pytest.approx(
        cells.groupby("extractor")["roc_auc"].mean().tolist()
    )
    assert Reader(results.folder / "panel").query("FROM splits") == Reader(results.folder).query(
        "FROM splits"
    )
    pd.testing.assert_frame_equal(Results(results.folder).summary(), results.before)


def test_an_exported_panel_asks_for_its_own_columns_alone(results, tmp_path):
    binfeat_dask.export(results, tmp_path / "panel.binfeat", "panel", quiet=True)
    new_rows(results)[["ward", "age"]].assign(id=range(40)).to_csv(tmp_path / "two.csv", index=False)
    risks = binfeat_dask.predict(tmp_path / "panel.binfeat", tmp_path / "two.csv", quiet=True).rows["risk"]
    assert risks.to_numpy() == pytest.approx(predicted(results, "forward(k=2)+none+logistic"), nan_ok=True)


@pytest.mark.parametrize("asked", [None, 2])
def test_a_panel_that_is_not_shown_to_be_enough_says_so_wherever_it_is_used(results, tmp_path, asked):
    copy = copy_of(results, tmp_path)
    choice = PanelChoice.read(reader := Reader(copy.folder), "ward")
    choice.enough, choice.guess, choice.asked, choice.sizes[1].most_loss = None, 2, asked, 0.033
    choice.write(reader)
    done = command("predict", copy.folder, results.folder.parent / "new.csv", "--pipeline", "panel")
    said = " ".join(done.stderr.split())
    assert "not shown to be as good as the winner" in said and "at most 0.033" in said
    (verdict,) = copy.judgement(pipeline="panel").verdicts
    assert ("If you named it before" in " ".join(verdict.sentences)) == bool(asked)


def test_a_model_with_no_equation_gives_its_columns_or_the_way_out(results):
    assert printed(results, "chi2(k=2)+smote+knn")["column"].tolist() == ["age", "ward"]
    with pytest.raises(InputError, match=r"no equation\. binfeat panel finds"):
        results.equation("none+none+knn")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "agee"}, "--include 'agee' matches no column"),
        ({"include": "age", "exclude": "a*"}, "both name 'age'"),
        ({"exclude": "*"}, "names every column"),
        ({"include": ["age", "site"], "size": 1}, "from 2 to 5 columns"),
    ],
)
def test_options_that_cannot_be_met_are_refused(results, options, message):
    with pytest.raises(InputError, match=message):
        binfeat_dask.panel(results, **options)


def test_columns_are_forced_in_and_kept_out_even_where_they_equal_others(stored, client):
    table = ward(200, 3).assign(age_again=lambda t: t["age"], ward_again=lambda t: t["ward"])
    table["months"] *= -1
    axes = {"extractors": "none", "oversamplers": "none", "classifiers": "logistic"}
    results = stored(Job.from_frame(table, "y", folds=2, **axes))
    steering = {"include": ["pulse", "age_again"], "exclude": "ward"}
    panel = binfeat_dask.panel(results, client, **steering, size=3, points=True, quiet=True)
    stand_ins = panel.columns.set_index("column")["stand_ins"].to_dict()
    assert stand_ins == {"age_again": "age (equal), months (-1.00)", "pulse": "", "ward_again": ""}
    assert set(panel.equation.table["column"]) == set(stand_ins) and panel.equation.form == "card"
    assert panel.sizes["size"].min() == 2


@pytest.mark.slow
def test_each_of_several_classes_has_an_equation(stored):
    table = (
        mixed(150)
        .dropna(subset="age", ignore_index=True)
        .assign(y=lambda t: t["y"].where(t.index % 4 != 1, "moved"))
    )
    axes = {"extractors": "forward(k=2)", "oversamplers": "none", "classifiers": "logistic"}
    results = stored(Job.from_frame(table, "y", folds=2, **axes))
    tables = [own for _, own in results.equation().table.replace("", np.nan).groupby("class")]
    p = softmax([by_hand(own, table) for own in tables], axis=0)
    risks = np.array(list(map(recalibrated, tables, p)))
    assert pytest.approx(results.pipeline().predict_proba(table), abs=1e-8) == (risks / risks.sum(axis=0)).T


@pytest.mark.slow
def test_with_no_size_near_the_winner_none_is_named(stored, client):
    X = np.random.default_rng(0).integers(2, size=(200, 3))
    noise = np.random.default_rng(1).normal(size=(200, 1))
    job = Job.from_arrays(
        np.hstack([X, noise]),
        X[:, 0] ^ X[:, 1],
        folds=2,
        extractors="none",
        oversamplers="none",
        classifiers="knn",
    )
    results = stored(job)
    panel = binfeat_dask.panel(results, client, quiet=True)
    assert panel.size is None and panel.equation is None and "No size is enough" in panel.sentences[0]
    with pytest.raises(InputError, match="with a --size"):
        results.pipeline("panel")


@pytest.mark.slow
def test_the_report_shows_the_panel_and_its_equation(results, tmp_path):
    page = binfeat_dask.write_report(results, tmp_path / "r.html", importance=False, quiet=True).read_text()
    age = results.panel.equation.table.set_index("column")["coefficient"]["age"]
    assert f"{age:.6g}" in page and "the score into a risk: risk =" in page and "Adjusted p" in page


def test_a_record_of_the_panel_that_is_outdated_or_damaged_is_not_used(results, tmp_path):
    copy = copy_of(results, tmp_path)
    (record,) = copy.folder.glob("panel/????????????????.json")
    record.write_text(record.read_text().replace("forward(k=5)", "forward(k=4)"))
    with pytest.raises(InputError, match="no panel yet"):
        copy.pipeline("panel")
    record.write_text("{")
    with pytest.raises(InputError, match=r"damaged\. Run binfeat panel again"):
        PanelChoice.read(Reader(copy.folder), "ward")
