"""The decorators with which numba compiles our kernels."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^ *(?:from|import) (binfeat_dask[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def kernel(*signature: str, **options: Any) -> Callable[[Function], Function]:
    """Compile once per machine, and leave the interpreter free for Dask's heartbeat."""
    njit = partial(cast(Any, numba.njit), *signature, nogil=True, error_model="numpy", **options)

    def decorate(function: Function) -> Function:
        # numba files a kernel under its name and watches only its own file, but compiles into it the
        # kernels and constants of other files.
        function.__qualname__ += f"_{_source_digest(function.__module__)}"
        try:
            return njit(cache=True)(function)
        except RuntimeError:
            # numba found no folder that it may write to.
            return njit(cache=False)(function)

    return decorate


def inner_kernel(function: Function) -> Function:
    """A part of other kernels. It may not allocate, and so need not count references to its arrays."""
    return cast(Any, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


@cache
def _source_digest(module: str) -> str:
    """Of a module and of all those of ours that it imports, however indirectly."""
    modules = [module]
    for name in modules:
        modules += [imported for imported in _imports(name) if imported not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:12]


@cache
def _imports(module: str) -> list[str]:
    found = _IMPORT.findall(_source(module))
    inner = [f"{outer}.{name}" for outer, names in found for name in re.findall(r"\w+", names)]
    return sorted(filter(_source, {outer for outer, _ in found}.union(inner)))


@cache
def _source(module: str) -> str:
    """Empty if the name is not a module's."""
    path = Path(__file__).parents[1].joinpath(*module.split("."))
    files = (path.with_suffix(".py"), path / "__init__.py")
    return "".join(file.read_text("utf-8") for file in files if file.is_file())
