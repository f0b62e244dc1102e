"""Writes the files of today's format, with the risks that they give. Those of an earlier format never change.

python -m tests.model.fixture
"""

import json
import tempfile
from pathlib import Path

import binfeat_dask
from binfeat_dask.model.file import FORMAT
from tests.analysis.stores import fill
from tests.support import mixed

TWO_CLASSES = {
    "linear": ("chi2(k=3)", "elastic_net"),
    "points": ("none", "points(k=3)"),
    "bayes": ("pca(n_components=2)", "naive_bayes"),
    "forest": ("none", "risk_forest(n_estimators=3, balanced=true)"),
    "tree": ("none", "c45(threshold=0.3)"),
    "kernel": ("none", "kernel_logistic"),
    "tsne": ("tsne(n_iter=100)", "svm"),
    "umap": ("umap(n_epochs=50)", "knn"),
}


def write(name, table, folder, pipeline=None, **grid):
    with tempfile.TemporaryDirectory() as store:
        job = binfeat_dask.Job.from_frame(table, "y", oversamplers="none", folds=2, **grid)
        path = folder / f"{name}.binfeat"
        model = binfeat_dask.export(
            fill(Path(store), job), path, pipeline, with_rows=name != "linear", quiet=True
        )
    rows = binfeat_dask.predict(model, folder / "new.csv", quiet=True).rows
    return rows.filter(regex="predicted|risk").to_dict("list")


if __name__ == "__main__":
    (folder := Path(__file__).with_name(f"format_{FORMAT}")).mkdir()
    mixed(6, seed=1).to_csv(folder / "new.csv", index=False)
    table = mixed(48)
    said = {
        name: write(name, table, folder, extractors=extractor, classifiers=classifier)
        for name, (extractor, classifier) in TWO_CLASSES.items()
    }
    three = table.assign(y=table["y"].mask(table["pulse"] > 75, "moved"))
    members = {"extractors": "none", "classifiers": "lightgbm(rounds=3),svm(kernel=linear),logistic"}
    said["ensemble"] = write("ensemble", three, folder, "ensemble", ensemble=True, **members)
    (folder / "said.json").write_text(json.dumps(said) + "\n")
