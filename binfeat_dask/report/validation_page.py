"""The report of `predict --target`: a model's validation on a new file."""

from pathlib import Path
from typing import Any

from binfeat_dask.errors import InputError
from binfeat_dask.report.answer import Answer, meaning, score_tiles, validation_tiles
from binfeat_dask.report.blocks import Part, Text
from binfeat_dask.report.canvas import FigureWriter
from binfeat_dask.report.methods_text import with_references
from binfeat_dask.report.page import Chapter
from binfeat_dask.report.page_file import write_page
from binfeat_dask.report.privacy import Redactor
from binfeat_dask.report.validation_part import validation_methods, validation_parts
from binfeat_dask.workflows.predict import Prediction


def write_validation(prediction: Prediction, path: str | Path, *, figures: str | Path | None = None) -> Path:
    """Write the tables and figures of a prediction that was given a `target`, as one HTML file."""
    if prediction.validation is None:
        raise InputError("no row has a label to measure against. Name their column with --target.")
    folder = Path(figures) if figures else None
    return write_page(Path(path), folder, lambda: _contents(prediction, folder))


def _contents(prediction: Prediction, folder: Path | None) -> dict[str, Any]:
    assert prediction.validation
    model, rows, title = prediction.model, prediction.rows, prediction.source
    book = model.codebook
    ids, harmless = frozenset(map(str, rows["id"])), Redactor.quoted([*book.columns])
    redactor = Redactor(ids, frozenset(), harmless, {}, book.may_be_of_patients)
    found = redactor.anonymous(prediction.validation)
    n_left_out = len(rows) - found.n_rows
    flow = f"The model was tested on {found.n_rows:,} rows of {title}."
    flow += f" Another {n_left_out:,} were left out, as the outcome or every predictor was missing." * bool(
        n_left_out
    )
    call, *notes = map(redactor.note, model.notes)
    about = f"The model is {'the ' * bool(model.blend)}{model.card.name}. {call}"
    answer = Answer(
        [*found.alarms, *model.card.doubts],
        f"External validation: predicting {book.with_description(found.outcome)}",
        flow,
        [*validation_tiles(found), *score_tiles([found], book)],
        *meaning(found, "patients" if book.may_be_of_patients else "samples"),
        [*map(redactor.message, prediction.warnings)],
        [*found.remarks, *notes],
    )
    parts = validation_parts([found], FigureWriter(Path(title).stem, folder, set()), about)
    paragraphs = {
        "Data": [flow],
        "Model": [about, "It was not refitted on these rows.", *notes],
        "Performance": validation_methods([found]),
    }
    if model.card.about:
        parts.append(Part("How the model was developed", [Text([*model.card.about], "list")]))
    methods = with_references(paragraphs, ())
    chapter = Chapter(title, answer, [part for part in parts if part.blocks])
    return {"title": title, "status": None, "opening": None, "chapters": [chapter], "closing": [methods]}
