"""An estimator, splitter or function as another estimator's parameter, kept as a table and no pickle."""

import inspect
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from binfeat_dask.errors import InputError
from binfeat_dask.methods import notebook_code
from binfeat_dask.methods.plug_ins import plug_in_version

# The keys of its table, beside its own parameters.
PATH, VERSION = "import", "import_version"
# A store records these packages' versions already.
_RECORDED = ("sklearn.", "imblearn.", "lightgbm.", "numpy.", "scipy.", notebook_code.PREFIX)


def is_part(value: Any) -> bool:
    return isinstance(value, dict) and PATH in value


def paths_in(value: Any) -> Iterator[str]:
    if is_part(value):
        yield value[PATH]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ():
        yield from paths_in(item)


def _found(path: str) -> Any:
    try:
        return notebook_code.defined.get(path) or resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path!r}: {error}. Install it, or fix the name.") from error


def pinned(part: dict[str, Any]) -> dict[str, Any]:
    """With what tells this version of its code from another."""
    path = part[PATH]
    if path.startswith(notebook_code.PREFIX):
        part = part | {PATH: (path := notebook_code.current_path(path))}
    code = _found(path)
    is_function = callable(code) and part.keys() <= {PATH, VERSION} and not inspect.isclass(code)
    if not (is_function or hasattr(code, "get_params") or hasattr(code, "get_n_splits")):
        raise InputError(f"{path} is no estimator, splitter or plain function, so it cannot be a parameter.")
    if path.startswith(_RECORDED):
        return part
    if part.get(VERSION, version := plug_in_version(code)) != version:
        raise InputError(
            f"{path} has changed since version {part[VERSION]}. Restore it, or run the job anew."
        )
    return part | {VERSION: version}


def built(value: Any, seed: int | None) -> Any:
    """A parameter's value, with its parts made. Those with no seed of their own take this one."""
    if isinstance(value, tuple):
        items = [built(item, seed) for item in value]
        # scikit-learn wants its named steps in a list.
        are_steps = any(isinstance(item, tuple) and any(map(is_part, item)) for item in value)
        return items if are_steps else tuple(items)
    if not isinstance(value, dict):
        return value
    settings = {name: built(item, seed) for name, item in value.items() if name not in (PATH, VERSION)}
    if not is_part(value) or not inspect.isclass(code := _found(value[PATH])):
        return code if is_part(value) else settings
    is_splitter_in_order = hasattr(code, "get_n_splits") and not settings.get(
        "shuffle", "Shuffle" in value[PATH]
    )
    if "random_state" in inspect.signature(code).parameters and not is_splitter_in_order:
        settings.setdefault("random_state", seed)
    return code(**settings)
