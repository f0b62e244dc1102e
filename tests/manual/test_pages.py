"""What can be checked of the manual without running anything."""

import re

import pytest
import typer

import binfeat_dask
from binfeat_dask.cli.app import app
from binfeat_dask.experiment import follow_ups, rounds
from binfeat_dask.methods.adjustments import Cause
from binfeat_dask.store import atomic, manifest, places, reader, replacement
from binfeat_dask.store.schemas import SCHEMAS
from tests.manual.pages import commands
from tests.support import ROOT

PAGES = [
    "README.md",
    "CHANGELOG.md",
    "data/README.md",
    *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md")),
]


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each."""
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(path := ROOT / page)):
        yield (path.parent / file).resolve() if file else path, anchor


def test_every_link_leads_somewhere():
    broken = [
        (page, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {ROOT / page for page in PAGES[1:]} <= {file for file, _ in links("README.md")}


def test_every_command_in_the_manual_parses():
    known = typer.main.get_command(app).commands
    typed = [words for page in PAGES for words in commands(page) if words[0] == "binfeat"]
    assert len(typed) > 40
    for _, name, *arguments in typed:
        known[name].make_context(name, arguments[: arguments.index(">") if ">" in arguments else None])


@pytest.mark.parametrize("owner", [binfeat_dask, binfeat_dask.Results], ids=["package", "Results"])
def test_the_python_page_has_every_public_name(owner):
    page = prose(ROOT / "docs/python.md")
    assert [name for name in dir(owner) if name[0] != "_" and not re.search(rf"`{name}\b", page)] == []


def test_the_stores_page_has_every_path_column_and_kind_of_adjustment():
    page = prose(ROOT / "docs/store.md")
    paths = {
        name.rstrip("/")
        for name in re.findall(
            r"`(\S+)`", " ".join(re.findall(r"^\| [^|]*", page.partition("\n## ")[0], re.M))
        )
    }
    assert paths == {
        *SCHEMAS,
        *places.DERIVED,
        *(places.CODEBOOKS, places.SCORES, places.CACHE, manifest.MANIFEST, atomic.STAGING, ".lock"),
        *(follow_ups.RANDOM_FOLDS, follow_ups.HOLDOUT, follow_ups.AUDIT, follow_ups.WITHOUT_GAPS),
        *(reader.PANEL, rounds.RACE, replacement.REPLACED),
    }
    for table, schema in SCHEMAS.items():
        section = page.partition(f"### `{table}`")[2].partition("\n#")[0]
        assert [name for name in schema.names if f"`{name}`" not in section] == [], table
    assert [kind for kind in Cause if f"`{kind}`" not in page] == []
