"""Classes and functions that no worker can import, as in a notebook. A digest of their code names them."""

import re
import sys
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from binfeat_dask.errors import InputError

PREFIX = "__main__."
_DIGEST = re.compile(r"_[0-9a-f]{8}$")
# Python adds these to a class, some of them only once it has been used.
_NO_CODE = {
    "__dict__",
    "__doc__",
    "__weakref__",
    "__module__",
    "__slotnames__",
    "__annotations__",
    "_abc_impl",
}
_NO_CODE |= {"__firstlineno__", "__static_attributes__", "__abstractmethods__"}
# By path: those named in this process, or sent to it with a step.
defined: dict[str, Any] = {}


def is_importable(code: Any) -> bool:
    module = getattr(code, "__module__", None)
    return module != "__main__" and getattr(sys.modules.get(module or ""), code.__name__, None) is code


def path_of(code: Any) -> str:
    """From now on that path finds it, and steps take it along."""
    import cloudpickle
    import joblib

    try:
        cloudpickle.dumps(code)
        digest = joblib.hash(_outline(code, []))[:8]
    except Exception as error:
        raise InputError(
            f"{code.__name__} cannot be sent to the workers ({error}). "
            "Have it open files and connections in its own methods, and not through a global variable."
        ) from error
    path = f"{PREFIX}{code.__name__.strip('<>')}_{digest}"
    defined[path] = code
    return path


def current_path(path: str) -> str:
    """Of a path with or without its digest. Refused unless that very code is at hand."""
    name = _DIGEST.sub("", path.removeprefix(PREFIX))
    for code in filter(callable, (defined.get(path), getattr(sys.modules["__main__"], name, None))):
        if path in (found := path_of(code), PREFIX + name):
            return found
    raise InputError(
        f"{name} was defined in a notebook or script, and is not defined here as it was then. Run that "
        "code first, with the same values of the variables that it reads, or move it to a module of its own."
    )


def _outline(value: Any, seen: list[Any]) -> Any:
    """All that decides what it does, down to the functions and variables that it reads. Comments do not."""
    inside = partial(_outline, seen=seen)
    if isinstance(value, ModuleType):
        return value.__name__, str(getattr(sys.modules[value.__name__.partition(".")[0]], "__version__", ""))
    if isinstance(value, type | FunctionType):
        if is_importable(value):
            return inside(sys.modules[value.__module__]), value.__name__
        if value in seen:
            return seen.index(value)
        seen.append(value)
    match value:
        case type():
            own = {name: part for name, part in sorted(vars(value).items()) if name not in _NO_CODE}
            return value.__name__, inside(value.__bases__), inside(own)
        case FunctionType():
            read = {
                name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__
            }
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return inside([value.__code__, value.__defaults__, value.__kwdefaults__, cells, read])
        case CodeType():
            return value.co_code, value.co_names, value.co_varnames, inside(value.co_consts)
        case staticmethod() | classmethod() | MethodType():
            return inside([value.__func__, getattr(value, "__self__", None)])
        case property():
            return inside([value.fget, value.fset])
        case partial() | cached_property():
            return inside([getattr(value, part, None) for part in ("func", "args", "keywords")])
        case list() | tuple():
            return [inside(item) for item in value]
        case dict():
            return [(repr(key), inside(item)) for key, item in value.items()]
        case set() | frozenset():
            return sorted(map(repr, value))
    if hasattr(value, "__wrapped__"):
        return inside(value.__wrapped__)
    has_parts = hasattr(value, "__dict__") and (hasattr(value, "get_params") or callable(value))
    is_ours = hasattr(value, "__dict__") and not is_importable(type(value))
    return inside([type(value), vars(value)]) if has_parts or is_ours else value


def _names(code: CodeType) -> list[str]:
    inner = (name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part))
    return sorted({*code.co_names, *inner})
