"""Validating a model on a new file whose rows have labels."""

from copy import copy

import numpy as np
import pandas as pd

from binfeat_dask.analysis.intervals import FEWEST_GROUPS
from binfeat_dask.analysis.model_validation import Validation
from binfeat_dask.analysis.validation_figures import NEW_ROWS, ScoreValues
from binfeat_dask.data.classes import reported_categories
from binfeat_dask.data.existing_scores import infer_scores, read_scores, score_notices
from binfeat_dask.data.groups import Groups, are_sites, stated_groups
from binfeat_dask.data.new_rows import NewRows
from binfeat_dask.data.spec import AUTO
from binfeat_dask.data.subgroups import read_subgroup, subgroup_items
from binfeat_dask.data.susceptibility import NO_CATEGORY, Categories
from binfeat_dask.errors import InputError
from binfeat_dask.model.risk import OutOfFold
from binfeat_dask.model.standalone import StandaloneModel


def validate_new_rows(
    model: StandaloneModel, new: NewRows, calls: np.ndarray, risks: np.ndarray, subgroup: str | None
) -> tuple[Validation, list[str]]:
    """With notices. The groups and existing scores of training serve again if the file has their columns."""
    assert new.y is not None
    book, sources, known = model.codebook, new.sources, np.flatnonzero((new.y >= 0) & ~new.is_empty)
    y, notices, groups = new.y[known], [], _groups(model, new, known)
    # Rows with one id are of one subject, and count once in an interval.
    unit = (
        pd.factorize(np.array(new.ids, object)[known], use_na_sentinel=False)[0]
        if new.ids
        else np.arange(len(y))
    )
    names, codes = np.unique(groups.names or (), return_inverse=True)
    site = codes if len(names) > 1 and are_sites(codes, y) else None
    if len(names) > 1 and (site is None or len(names) >= FEWEST_GROUPS or unit.max() + 1 == len(y)):
        unit = codes
        notices += [
            "There are no figures by site, since the groups are too small or the rows within each are too "
            "alike."
        ] * (site is None)
    rows, once = np.arange(len(y)), np.zeros(len(y), int)
    scored = OutOfFold(
        rows, once, once, unit, y, calls[known], risks[known], True, unit.max() + 1 < len(y), site
    )

    is_case = None if book.positive is None else y == book.classes.index(book.positive)
    # A bare name does not turn a score round again that training has settled.
    stated = infer_scores(sources, known, is_case)
    stated = {
        name: score for name, score in stated.items() if name not in {*book.scores} & {*sources.spec.score}
    }
    scores = book.scores | stated
    values = read_scores(scores, sources, known)
    notices += [
        *score_notices(stated),
        *(f"These rows lack the score {one!r}." for one in scores if one not in values),
    ]
    items = subgroup_items(subgroup, sources) if subgroup else []
    reported = reported_categories(book, sources, known)
    found = Validation(
        NEW_ROWS,
        scored,
        book.classes,
        book.positive,
        book.target,
        model.risk_model.cutoff,
        model.card.names_positive,
        {item: read_subgroup(item, sources, known, groups.names) for item in items},
        names.tolist(),
        next(iter(groups.columns), sources.spec.groups_column or ""),
        {name: ScoreValues(own, scores[name].is_risk) for name, own in values.items()},
        shift=model.risk_model.shift,
        categories=Categories(reported, book.class_categories) if reported.strip(NO_CATEGORY) else None,
        is_screen=bool(book.smiles),
    )
    return found, notices


def _groups(model: StandaloneModel, new: NewRows, rows: np.ndarray) -> Groups:
    book, sources = model.codebook, new.sources
    if sources.spec.groups == AUTO:
        raise InputError("lineages are derived only in training. Give --groups a column or a file.")
    trained = [
        name for name in book.group_columns if book.group_meaning == "groups" and name in sources.names
    ]
    if sources.spec.groups is None and trained and sources.cells(trained[0], rows).levels.names:
        sources = copy(sources)
        sources.spec = sources.spec.model_copy(update={"groups": trained[0]})
    return stated_groups(sources, rows, None) or Groups()
