"""The tutorial's job file and commands, on a small table with SUPPORT's columns."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import binfeat_dask
from binfeat_dask import Results
from tests.manual.pages import blocks, follow

TUTORIAL = "docs/tutorial.md"
(JOB,) = blocks(TUTORIAL, "toml")


def patients(n_rows, level, seed):
    random = np.random.default_rng(seed)
    noise = [*tomllib.loads(JOB)["datasets"]["support"]["drop"], "hrt", "resp", "temp", "pafi", "bili"]
    table = pd.DataFrame(random.normal(size=(n_rows, len(noise))).round(2), columns=noise)
    age, meanbp = random.normal(65, 12, n_rows).round(1), random.normal(85, 20, n_rows).round(1)
    return table.assign(
        age=age,
        meanbp=meanbp,
        sex=random.choice(["female", "male"], n_rows),
        aps=(120 - meanbp + random.normal(0, 30, n_rows)).round(),
        dzclass=np.where(np.arange(n_rows) % 10, "ARF/MOSF", "Coma"),
        hday=random.integers(1, 11, n_rows),
        hospdead=(random.random(n_rows) < expit(level + (age - 65) / 12 - (meanbp - 85) / 20)) * 1,
    )


@pytest.fixture(scope="module")
def study(client, tmp_path_factory):
    """Its folder, and what each command printed."""
    folder = tmp_path_factory.mktemp("tutorial")
    patients(400, -1, 0).to_csv(folder / "support2.csv.gz", index=False)
    theirs = patients(600, -3, 1).assign(hospital=np.repeat(["York", "Wells", "Ely"], 200))
    theirs.to_csv(folder / "their_patients.csv", index=False)
    (folder / "support.toml").write_text(JOB)
    return folder, {one.args[0]: one for one in follow(TUTORIAL, folder, client)}


def test_the_report_has_what_a_referee_asks_for(study, view):
    folder, done = study
    assert list(done) == ["inspect", "run", "panel", "report", "export", "predict"]
    assert "the existing score aps" in done["run"].stderr
    report, table = view(folder / "results/support/report.html"), pd.read_csv(folder / "support2.csv.gz")
    kept = table[table["dzclass"] != "Coma"]
    held = kept[kept["hday"] >= 8]
    boxes = report.page.locator(".flow b").all_text_contents()
    assert boxes[0] == "400 rows read from support2.csv.gz"
    assert {f"{len(kept) - len(held)} rows for development", f"{len(held)} rows for validation"} < {*boxes}
    scores = report.table("scores")
    assert scores["The score"][1] == f"{roc_auc_score(held['hospdead'], held['aps']):.3f}"
    assert f"aps (AUC {scores['The score'][1]})" in report.figures["support-roc-holdout"]
    old = report.table("subgroups-holdout")
    n_old = (held["age"] >= 65).sum()
    assert dict(zip(old["Subgroup"], old["Rows"], strict=True))["age >= 65"] == f"≈{5 * round(n_old / 5)}"
    of_panel = binfeat_dask.winner_table(Results(folder / "results/support"), pipeline="panel", quiet=True)
    auc = of_panel.query("tested_on == 'holdout' and measure == 'roc_auc'")["value"].item()
    assert [*report.table("panel_performance").values()][2][0].startswith(f"{auc:.3f}")
    where = dict(zip(*map(report.table("tripod").get, ["Item", "Where in this report"]), strict=True))
    assert (len(where), where["20c"], where["17"]) == (52, "Characteristics", "Authors to supply")
    titles = {*report.page.locator("h2, h3").all_text_contents(), "The opening", "Authors to supply"}
    assert {title for places in where.values() for title in places.split("; ")} <= titles
    assert "Synthetic rows" not in titles and "A panel of a few columns" in where["22"]
    assert "do not meet the condition dzclass = ARF/MOSF" in report.text


@pytest.mark.slow
def test_a_report_on_the_panel_has_its_equation_and_does_not_rank_its_sizes(study, view, tmp_path):
    results = Results(study[0] / "results/support")
    report = view(binfeat_dask.write_report(results, tmp_path / "p.html", pipeline="panel", quiet=True))
    assert (
        report.table("equation")["Coefficient"] == results.equation("panel").rounded()["coefficient"].tolist()
    )
    titles = report.page.locator("h3").all_text_contents()
    assert not {"Ranking", "Heat maps", "Effects and interaction", "Feature selection"} & {*titles}
    assert "were ranked" not in report.text


def test_no_word_breaks_in_a_table_even_in_a_narrow_window(study, view):
    page = view(study[0] / "results/support/report.html").page
    broken = """cells => cells.flatMap(cell => {
        const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), found = [];
        while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.push(word[0]);
        }
        return found;
    })"""
    page.set_viewport_size({"width": 500, "height": 900})
    found = page.locator("td, th").evaluate_all(broken)
    page.set_viewport_size({"width": 1400, "height": 900})
    assert found == []


def test_a_hospital_with_fewer_deaths_is_the_headline_and_the_shift_mends_it(study, view):
    folder, done = study
    alarm, report = done["predict"].stderr.splitlines()[0], view(folder / "their_report.html")
    assert "the risks are too high" in alarm
    assert report.page.locator(".answer > :first-child").text_content() == alarm
    assert {name.split("-")[1] for name in report.figures} == {"roc", "calibration", "decision"}
    theirs, lines = pd.read_csv(folder / "their_patients.csv"), report.table("characteristics")
    ages = lines["All (n\xa0=\xa0600)"][lines["Characteristic"].index("age")]
    assert ages.startswith(f"{theirs['age'].median():.3g} (")
    arguments = (folder / "support.binfeat", folder / "their_patients.csv")
    before, after = (
        binfeat_dask.predict(*arguments, target="hospdead", shift_intercept=shift, quiet=True)
        for shift in (None, float(alarm.split()[-1].rstrip(".")))
    )
    assert after.rows["risk"].mean() == pytest.approx((after.rows["label"] == "1").mean(), abs=0.001)
    assert after.rows["predicted"].equals(before.rows["predicted"])


def test_new_rows_are_compared_within_their_sites(study, view):
    folder, _ = study
    arguments = (folder / "support.binfeat", folder / "their_patients.csv")
    prediction = binfeat_dask.predict(*arguments, target="hospdead", groups="hospital", quiet=True)
    rows = prediction.rows.assign(died=prediction.rows["label"] == "1")
    sites = [rows[start : start + 200] for start in (0, 200, 400)]
    each = [roc_auc_score(own["died"], own["risk"]) for own in sites]
    within = np.average(each, weights=[own["died"].sum() for own in sites])
    assert prediction.validation.figure("roc_auc").value == pytest.approx(within)
    report = view(binfeat_dask.write_validation(prediction, folder / "sites.html"))
    assert {"York", "Pooled", "A new site"} < {*report.figures["their_patients-sites-new_rows"]}
    table = report.table("sites-new rows")
    assert table["AUC"][table["Site"].index("York")].startswith(f"{each[0]:.3f}")
