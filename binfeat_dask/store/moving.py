"""Finding a job's files after the folder that holds them and the store has been moved or copied."""

import ntpath
import os
from pathlib import Path, PureWindowsPath

# How far above the store a file is looked for.
_MOST_LEVELS = 4


def relocated(recorded: str, store_then: str | None, store_now: Path) -> str:
    """The file that lies to the store as it once did; else the recorded one; else one so named nearby.

    Whoever reads it compares its content with the store's hash. A text that is no full path is left alone.
    """
    parts, store = _parts(recorded), Path(os.path.abspath(store_now))  # noqa: PTH100
    if not PureWindowsPath(recorded).root:
        return recorded
    above, places = [store, *store.parents], [Path(recorded)]
    if store_then and (then := _parts(store_then)) != _parts(str(store)):
        n_shared = sum(parts[:at] == then[:at] for at in range(1, len(then) + 1))
        places[:0] = (folder.joinpath(*parts[n_shared:]) for folder in above[len(then) - n_shared :][:1])
    places += (folder.joinpath(*parts[at:]) for at in range(1, len(parts)) for folder in above[:_MOST_LEVELS])
    return next((str(place) for place in places if os.path.isfile(place)), recorded)  # noqa: PTH113


def _parts(path: str) -> tuple[str, ...]:
    """Whichever system wrote it."""
    return PureWindowsPath(ntpath.normpath(path)).parts
