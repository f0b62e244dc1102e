"""Any training rows, saved alone in any format, get the risks that they get in the full table."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import binfeat_dask as bf
from binfeat_dask.data.new_rows import read_new_rows
from binfeat_dask.data.spec import DataSpec
from binfeat_dask.store.reader import Reader
from binfeat_dask.workflows.reload import reload_plan
from tests.analysis.stores import fill

N, RANDOM = 90, np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": [f"s{n}" for n in range(N)],
        "age": RANDOM.choice([*range(20, 90), -999, -999, -999], N),
        "dose": (RANDOM.integers(1001, 3000, N) / 1000).round(3),
        "crp": np.exp(RANDOM.normal(1, 1, N)).round(1),
        "ef": [f"{value}%" for value in RANDOM.integers(20, 70, N)],
        "smoker": RANDOM.choice(["yes", "no", "Yes", ""], N),
        "tick": RANDOM.choice(["x", ""], N),
        "gram": RANDOM.choice(["+", "-"], N),
        "answer": RANDOM.choice([0, 1, 9], N),
        "genotype": RANDOM.choice(["AA", "Aa", "aa"], N),
        "pain": RANDOM.choice(["None", "Mild", "mild"], N),
        "icd": RANDOM.choice(["0042", "042", "42", "5990"], N),
        "bits": ["".join(row) for row in RANDOM.choice(["0", "1"], (N, 12))],
    }
).replace("", None)
TABLE["class"] = (TABLE["crp"] * RANDOM.random(N) > 2).astype(int)


def save(frame, folder, form):
    path = folder / f"rows.{form.partition(' ')[0]}"
    if form == "arff":
        header = "@relation r\n" + "".join(f"@attribute {name} string\n" for name in frame) + "@data\n"
        path.write_text(
            header + frame.to_csv(index=False, header=False, na_rep="?", quoting=2).replace('"?"', "?")
        )
    elif form.startswith(("csv", "tsv")):
        style = {"csv": {}, "tsv": {"sep": "\t"}, "csv with commas": {"sep": ";", "decimal": ","}}[form]
        frame.to_csv(path, index=False, **style)
    else:
        frame.to_excel(path, index=False) if form == "xlsx" else frame.to_parquet(path)
    return path


FORMS = ["csv", "tsv", "xlsx", "parquet", "arff", "csv with commas"]


@pytest.fixture(scope="module", params=["csv", "xlsx", "csv with commas"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    path = save(TABLE, folder, request.param)
    job = bf.Job.from_source(path, extractors="none", oversamplers="none", classifiers="logistic", folds=3)
    results = fill(folder / "store", job)
    model, risks = results.pipeline(), bf.predict(results, path, quiet=True).rows["risk"]
    training = reload_plan(Reader(results.folder), "rows", ("none", "none", "logistic")).dataset
    assert (training.content_hash, training.X.shape) == (job.load("rows").content_hash, (N, 23))
    return model, training.X, risks.to_numpy(), tmp_path_factory.mktemp("new")


@settings(max_examples=40)
@given(st.lists(st.integers(0, N - 1), min_size=1, max_size=6), st.sampled_from(FORMS))
def test_rows_saved_alone_get_the_same_risks(trained, rows, form):
    model, X, risks, folder = trained
    new = read_new_rows(model.codebook_, DataSpec(path=save(TABLE.iloc[rows], folder, form)))
    np.testing.assert_array_equal(new.X, X[rows])
    np.testing.assert_allclose(model.predict_proba(TABLE.iloc[rows])[:, 1], risks[rows], rtol=1e-9)


def test_python_warns_where_the_command_prints_a_notice(trained):
    text = TABLE.drop(columns=["bits", "icd"]).to_csv()
    frame = pd.read_csv(io.StringIO(text)).assign(bits=TABLE["bits"], icd=TABLE["icd"])
    with pytest.warns(bf.DataWarning, match="'None', which pandas reads as missing"):
        trained[0].predict(frame)
