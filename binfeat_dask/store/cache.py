"""Costly shared steps, kept for later runs as plain arrays. Any entry may be deleted."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from binfeat_dask.steps.encoding import Columns
from binfeat_dask.steps.values import Adjustment, Fold, Ranking
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.places import CACHE

_TYPES = {kind.__name__: kind for kind in (Fold, Ranking, Columns, Adjustment)}


class Cache:
    def __init__(self, store_folder: Path) -> None:
        self.folder = store_folder / CACHE

    def _path(self, step_id: str) -> Path:
        return self.folder / f"{step_id}.npz"

    def has(self, step_id: str) -> bool:
        return self._path(step_id).exists()

    def put(self, step_id: str, result: Fold | Ranking) -> None:
        arrays: dict[str, Any] = {}
        outline = json.dumps(_outline(result, arrays))
        self.folder.mkdir(exist_ok=True)
        with replacing(self._path(step_id)) as file:
            np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)

    def get(self, step_id: str) -> Fold | Ranking | None:
        """None if the entry is absent or damaged, so that the step is run again."""
        try:
            with self._path(step_id).open("rb") as file, np.load(file) as arrays:
                return _rebuild(json.loads(arrays["outline"].tobytes()), arrays)
        except Exception:
            return None


def _outline(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"dict": value}
    if isinstance(value, tuple) and value and isinstance(value[0], Adjustment):
        return [_outline(item, arrays) for item in value]
    if type(value).__name__ in _TYPES:
        parts = {field.name: _outline(getattr(value, field.name), arrays) for field in fields(value)}
        return {"type": type(value).__name__, "parts": parts}
    return value


def _rebuild(outline: Any, arrays: Any) -> Any:
    if isinstance(outline, list):
        return tuple(_rebuild(item, arrays) for item in outline)
    if not isinstance(outline, dict):
        return outline
    if "dict" in outline:
        return outline["dict"]
    if "array" in outline:
        return arrays[outline["array"]]
    return _TYPES[outline["type"]](
        **{name: _rebuild(part, arrays) for name, part in outline["parts"].items()}
    )
