"""Work that the outcomes of one table share, such as reading its file."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from binfeat_dask.data.spec import DataSpec

Value = TypeVar("Value")
_OF_ONE_OUTCOME = {"target", "relabel"}
_done: ContextVar[dict[Hashable, Any]] = ContextVar("done")


@contextmanager
def reading_once() -> Iterator[None]:
    """Nothing is kept beyond the block, since a file may change."""
    token = _done.set(_done.get({}))
    try:
        yield
    finally:
        _done.reset(token)


def once(
    what: Hashable, spec: DataSpec, compute: Callable[[], Value], serves_all: Callable[[Value], bool] = bool
) -> Value:
    done = _done.get({}) if spec.outcomes else {}
    key = what, spec.model_dump_json(exclude=_OF_ONE_OUTCOME)
    if key not in done or not serves_all(done[key]):
        done[key] = compute()
    return done[key]
