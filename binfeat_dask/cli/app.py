"""The `binfeat` command. Each command imports what it needs, so that asking for help is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

import binfeat_dask
from binfeat_dask.cli import compare, panel_command, predicting, reading, report, running
from binfeat_dask.errors import InputError, RunError
from binfeat_dask.text import printable

BAD_INPUT = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    running.run,
    running.inspect,
    running.list_,
    reading.status,
    reading.summary,
    reading.query,
    reading.features,
    compare.compare,
    running.audit,
    panel_command.panel,
    report.report,
    predicting.predict,
    predicting.export,
):
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"binfeat {binfeat_dask.__version__}")
        raise typer.Exit


@app.callback()
def _main_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find which model predicts an outcome best from your table, and how well it will do on new rows.

    Start with: binfeat run FILE --target COLUMN

    A pipeline is a classifier, which may follow an extractor and an oversampler. An extractor condenses or
    selects the columns, and an oversampler evens out the classes. A grid is the set of pipelines that a run
    tries, and the winner is the best of them. A cell is one pipeline fitted and scored on one fold of the
    cross-validation. A store is the folder that holds a run's results.
    """


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Going over the libraries' objects again and again costs a fifth of a short command.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    # A plug-in's module may lie in the current folder. Installed packages come first.
    sys.path.append(str(Path.cwd()))
    try:
        app(arguments)
    except (InputError, RunError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else running.FAILED_CELLS)
