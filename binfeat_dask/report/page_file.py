"""Writing a page's contents as one HTML file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from threadpoolctl import threadpool_limits

from binfeat_dask.errors import InputError
from binfeat_dask.report.canvas import drawing
from binfeat_dask.store.atomic import replacing
from binfeat_dask.store.places import REPORT
from binfeat_dask.text import printable


def write_page(path: Path, figures: Path | None, contents: Callable[[], dict[str, Any]]) -> Path:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"the report is one HTML file, so it cannot be {path}. Name one such as {REPORT}.")
    try:
        for needed in filter(None, (path.parent, figures)):
            needed.mkdir(parents=True, exist_ok=True)
        # Opened first, so that a place that cannot be written is refused before the work.
        # On sums this small, more threads only wait for each other.
        with replacing(path) as file, drawing(), threadpool_limits(1):
            file.write(_render(contents()).encode())
    except OSError as error:
        raise InputError(f"cannot write the report: {error}. Name another place for it.") from error
    return path


def _render(contents: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = re.compile(r"[+-]?[\d.]+ \(\S+ to \S+\)").fullmatch
    return printable(environment.get_template("page.html").render(contents))
