"""Does what a page of the manual tells its reader to type."""

import re
import shlex

import pytest

from binfeat_dask.experiment.grids import GRIDS, STUDY1, TUNED, Grid
from tests.support import ROOT, command

# A few quick pipelines stand for each grid.
SMALL_GRIDS = {
    TUNED: Grid(("none", "none", "logistic, naive_bayes"), folds=3),
    STUDY1: Grid(("pca", "smote", "knn"), folds=3),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.M)


def commands(page):
    """The words of each line in its shell blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def follow(page, folder, client):
    """Runs its binfeat commands in that folder, which must all succeed, and gives what they printed."""
    done = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, grid in SMALL_GRIDS.items():
            patch.setitem(GRIDS, name, grid)
        for program, name, *arguments in commands(page):
            if program == "make":
                continue
            assert program == "binfeat"
            where = ["--scheduler", client.scheduler.address] * (name in ("run", "panel"))
            done.append(command(name, *arguments, *where))
            assert done[-1].returncode == 0, done[-1].stderr
    return done
