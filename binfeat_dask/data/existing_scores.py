"""Published scores, such as GRACE, which a model is compared with. They are read, and never fitted."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from binfeat_dask.data.codebook import ExistingScore, Kind
from binfeat_dask.data.coding import read_values
from binfeat_dask.data.kinds import infer
from binfeat_dask.data.patterns import column_and_value
from binfeat_dask.data.sources import Sources
from binfeat_dask.errors import InputError, suggest

_SCALES = {"points": "points, not as a risk", "risk": "a risk from 0 to 1", "percent": "a risk in percent"}


def named_scores(sources: Sources) -> dict[str, str]:
    """The columns of --score, each with its scale if that is stated."""
    named = dict(column_and_value(item, sources.names) or (item, "") for item in sources.spec.score)
    for name, scale in named.items():
        sources.require(name, "--score")
        if scale and scale not in _SCALES:
            raise InputError(f"--score gives {name!r} the scale {scale!r}. {suggest(scale, _SCALES)}")
    return named


def infer_scores(sources: Sources, rows: np.ndarray, is_case: np.ndarray | None) -> dict[str, ExistingScore]:
    """`is_case` is None with more than two classes."""
    scores = {}
    for name, stated in named_scores(sources).items():
        if is_case is None:
            raise InputError("--score needs two classes. Set one against the rest with --positive.")
        found = infer(sources.cells(name, rows), Kind.NUMBER, True, sources.kept_codes[name])
        assert not isinstance(found, str)
        entry, known = found[0], ~np.isnan(found[1])
        values, cases = found[1][known], is_case[known]
        if cases.all() or not cases.any():
            raise InputError(
                f"--score {name!r} has no numbers in one of the classes. Name a column of numbers."
            )
        is_fraction = values.min() >= 0 and values.max() <= 1 and (values % 1).any()
        scale = stated or ("percent" if entry.unit == "%" else "risk" if is_fraction else "points")
        ranks = pd.Series(values).rank()
        is_reversed = bool(ranks[cases].mean() < ranks[~cases].mean())
        scores[name] = ExistingScore.model_validate(
            {"entry": entry, "scale": scale, "is_reversed": is_reversed}
        )
    return scores


def read_scores(
    scores: Mapping[str, ExistingScore], sources: Sources, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Those that these rows have. Higher always means likelier, and risks run from 0 to 1."""
    read = {}
    for name, score in scores.items():
        if name not in sources.names:
            continue
        values = read_values(score.entry, sources.cells(name, rows)).values
        values = values / 100 if score.scale == "percent" else values
        if score.is_risk and ((values < 0) | (values > 1)).any():
            raise InputError(
                f"the score {name!r} is read as {_SCALES[score.scale]}, and holds values outside that range. "
                f"Correct them, or give --score '{name}=points'."
            )
        read[name] = score.is_risk - values if score.is_reversed else values
    return read


def score_notices(scores: Mapping[str, ExistingScore]) -> Iterator[str]:
    for name, score in scores.items():
        turned = "; cases have the lower values, so it is turned round" * score.is_reversed
        remark = f"; {score.entry.remark}" * bool(score.entry.remark)
        yield f"The existing score {name!r} is read as {_SCALES[score.scale]}{turned}{remark}."
