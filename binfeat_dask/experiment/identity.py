"""What decides a result. Ids and seeds hash what a step is, never when or where it ran."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from typing import Any

import binfeat_dask

# Another release of any of these may give a cell another result.
LIBRARIES = ("imbalanced-learn", "lightgbm", "numba", "numpy", "openTSNE", "scikit-learn", "scipy")


@cache
def versions() -> dict[str, str]:
    return {"binfeat": binfeat_dask.__version__} | {name: version(name) for name in LIBRARIES}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def seed_from(*parts: Any) -> int:
    return int(digest(*parts), 16) % 2**31
