import io
import json
import re
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest

import binfeat_dask
from binfeat_dask import InputError, load_model
from binfeat_dask.data.codebook import Codebook, Entry
from binfeat_dask.model.file import KINDS, class_of
from tests.support import ROOT, command

FIRST = Path(__file__).with_name("format_1")
SAID = json.loads((FIRST / "said.json").read_text())


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def altered(tmp_path, name, change):
    parts = parts_of(FIRST / f"{name}.binfeat")
    content = json.loads(parts["model.json"])
    change(content, parts)
    with zipfile.ZipFile(path := tmp_path / "model.binfeat", "w") as archive:
        for part, value in (parts | {"model.json": json.dumps(content)}).items():
            archive.writestr(part, value)
    return path


@pytest.mark.parametrize("name", SAID)
def test_a_file_of_the_first_format_gives_the_risks_that_it_gave(name):
    rows = binfeat_dask.predict(FIRST / f"{name}.binfeat", FIRST / "new.csv", quiet=True).rows
    # A map's descent magnifies the last digits, in which processors differ.
    tolerance = 0.02 if name in ("tsne", "umap") else 1e-9
    for column, values in SAID[name].items():
        assert rows[column].tolist() == pytest.approx(values, abs=tolerance)


def test_the_manual_declares_each_kind_with_its_fields_and_a_kept_file_has_each():
    manual = (ROOT / "docs/model-file.md").read_text().partition("## The codebook")[0]
    declared = dict(re.findall(r"^\| `(\w+)` \| ([^|]*) \|", manual.partition("## Kinds")[2], re.MULTILINE))
    assert declared.keys() == KINDS.keys()
    for kind in (kind for kind in KINDS if is_dataclass(class_of(kind))):
        assert re.findall(r"\w+", declared[kind]) == [field.name for field in fields(class_of(kind))], kind
    texts = b"".join(parts_of(path)["model.json"] for path in FIRST.parent.glob("format_*/*.binfeat"))
    assert [kind for kind in KINDS if f'"kind": "{kind}"'.encode() not in texts] == []


def test_the_manual_declares_the_codebooks_fields_and_what_one_that_is_left_out_means():
    manual = (ROOT / "docs/model-file.md").read_text().partition("## The codebook")[2].partition("\n## ")[0]
    declared = {
        name for cell in re.findall(r"^\| (`[^|]*)", manual, re.MULTILINE) for name in cell.split("`")[1::2]
    }
    assert declared == {*Codebook.model_fields, *Entry.model_fields}
    left_out = Codebook().model_dump() | Entry(kind="number").model_dump(exclude={"kind"})
    assert {name: value for name, value in left_out.items() if value} == {"form": "plain", "decimal": "point"}


def test_no_cut_and_no_changed_byte_gives_another_answer(tmp_path):
    whole, path = (FIRST / "linear.binfeat").read_bytes(), tmp_path / "model.binfeat"
    X = np.array([[70, 1, 2, 65, 0], [np.nan, 0, 0, 80, 1]])
    risks, n_refused = load_model(FIRST / "linear.binfeat").answer(X)[1], 0
    for at in range(0, len(whole), 61):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                np.testing.assert_array_equal(load_model(path).answer(X)[1], risks)
            except InputError as error:
                assert re.search("is damaged, or is not a model.*export it anew", str(error))
                n_refused += 1
    assert n_refused > len(whole) / 61 * 1.3


def first_entry(content):
    return next(iter(content["model"]["codebook"]["entries"].values()))


def last_stage(content):
    return content["model"]["members"][0]["stages"][-1]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda content, _: content.update(format=2), "format 2"),
        (lambda content, _: content["model"]["risk_model"].update(kind="os.getcwd"), "the kind 'os.getcwd'"),
        (lambda content, _: content["model"]["codebook"].update(images=[]), "the field 'images'"),
        (lambda content, _: first_entry(content).update(logarithm=True), "the field 'logarithm'"),
        (lambda content, _: first_entry(content).update(form="hours"), "the form 'hours'"),
        (lambda content, _: last_stage(content).update(form="probit"), "the form 'probit'"),
    ],
)
def test_a_newer_file_is_refused_with_the_way_out(tmp_path, change, said):
    done = command("predict", altered(tmp_path, "linear", change), FIRST / "new.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr and "Upgrade binfeat" in done.stderr


def test_an_index_may_be_written_with_a_decimal_point_but_must_be_whole(tmp_path):
    def with_positive(number):
        def change(content, _):
            for part in (content["model"]["risk_model"], *content["model"]["members"]):
                part["positive"] += number

        return altered(tmp_path, "linear", change)

    rows = binfeat_dask.predict(with_positive(0.0), FIRST / "new.csv", quiet=True).rows
    assert rows.equals(binfeat_dask.predict(FIRST / "linear.binfeat", FIRST / "new.csv", quiet=True).rows)
    with pytest.raises(InputError, match=r"damaged.*must be a whole number"):
        load_model(with_positive(0.5))


def test_an_array_of_pickled_objects_is_not_read(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], object))
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        load_model(altered(tmp_path, "linear", lambda _, parts: parts.update({"0.npy": pickled.getvalue()})))


def test_a_tree_whose_links_lead_nowhere_is_refused(tmp_path):
    def lengthen(content, parts):
        (forest,) = (stage for stage in content["model"]["members"][0]["stages"] if stage["kind"] == "forest")
        np.save(links := io.BytesIO(), np.load(io.BytesIO(parts[forest["links"]["array"]])) + 1000)
        parts[forest["links"]["array"]] = links.getvalue()

    with pytest.raises(InputError, match="lead nowhere"):
        load_model(altered(tmp_path, "forest", lengthen))


def test_a_table_in_place_of_the_model_is_named_as_such():
    assert "is not a model that binfeat export wrote" in command("predict", *[FIRST / "new.csv"] * 2).stderr
